//! Reading, fitting and writing files.

use std::fs;
use std::path::{Path, PathBuf};
use sylvite_cli::files::{InputFile, check_output, write_output};
use sylvite_runtime::ElementType::{self, *};
use sylvite_runtime::{Buffer, Element, Error, Location, Result};

fn data(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data").join(name)
}

fn pattern<T: Element>(extents: &[i32], sample: impl Fn(u8) -> T) -> Buffer {
    Buffer::from_fn(extents, |at| sample((10 * at[0] + 100 * at[1] + at.get(2).unwrap_or(&0)) as u8)).unwrap()
}

/// One row of pixels.
fn row<T: Element, const CHANNELS: usize>(pixels: &[[T; CHANNELS]]) -> Buffer {
    Buffer::from_fn(&[pixels.len() as i32, 1, CHANNELS as i32], |at| pixels[at[0] as usize][at[2] as usize]).unwrap()
}

#[track_caller]
fn assert_same(a: &Buffer, b: &Buffer) {
    let contents = |buffer: &Buffer| {
        let view = buffer.view();
        (view.element(), view.extents(), Vec::from_iter(view.points().map(|point| view.word(&point))))
    };
    assert_eq!(contents(a), contents(b));
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, cause: &str) {
    let error = result.err().expect("it should be refused");
    assert!(error.message().contains(cause) && error.location().is_some_and(|at| at.line == 0), "{error}");
}

fn encode(buffer: &Buffer, extension: &str) -> Result<Vec<u8>> {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("out").with_extension(extension);
    write_output(&path, &buffer.view())?;
    Ok(fs::read(path).unwrap())
}

/// The file has no extension, so only its content can tell its format.
fn decode(bytes: &[u8]) -> Result<InputFile> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    InputFile::read(file.path())
}

fn through(buffer: &Buffer, extension: &str) -> InputFile {
    decode(&encode(buffer, extension).unwrap()).unwrap()
}

fn npy_with_header(header: &str) -> Vec<u8> {
    [b"\x93NUMPY\x01\0", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), &[7; 64]].concat()
}

#[test]
fn other_programs_files_are_read() -> Result<()> {
    let rgb = pattern(&[3, 2, 3], u8::from);
    for (name, expected) in [
        ("fortran-big-endian.npy", pattern(&[3, 2, 3], i32::from)),
        ("half.npy", pattern(&[3, 2], sylvite_runtime::f16::from)),
        ("palette.png", rgb.clone()),
        ("palette.tif", rgb.clone()),
        ("lzw.tif", rgb.clone()),
        ("turned.png", rgb.clone()),
        ("turned.tif", rgb),
        ("grey16.png", pattern(&[3, 2], u16::from)),
        ("over-10.tif", pattern(&[3, 2], |value| if value > 10 { 255_u8 } else { 0 })),
        ("grey-float.tif", pattern(&[3, 2], f32::from)),
        ("planar16.tif", pattern(&[3, 2, 4], u16::from)),
    ] {
        println!("{name}");
        assert_same(InputFile::read(&data(name))?.buffer(), &expected);
    }
    Ok(())
}

#[test]
fn every_exif_orientation_is_applied() -> Result<()> {
    let stored = InputFile::read(&data("turned.jpg"))?.buffer().to_vec::<u8>()?;
    assert!(stored.iter().zip([0, 10, 20, 100, 110, 120]).all(|(value, expected)| value.abs_diff(expected) <= 2));

    let mut bytes = fs::read(data("turned.jpg")).unwrap();
    let at = bytes.windows(10).position(|entry| entry == [1, 0x12, 0, 3, 0, 0, 0, 1, 0, 6]).unwrap() + 9;
    for code in 1..=8 {
        bytes[at] = code;
        let mut expected = image::load_from_memory(&bytes).unwrap();
        expected.apply_orientation(image::metadata::Orientation::from_exif(code).unwrap());
        let extents = [expected.width() as i32, expected.height() as i32];
        assert_same(decode(&bytes)?.buffer(), &Buffer::from_vec(&extents, expected.into_bytes())?);
    }
    Ok(())
}

#[test]
fn lossless_formats_keep_every_bit() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(3);
    let images: &[&[i32]] = &[&[5, 3], &[5, 3, 2], &[5, 3, 3], &[1, 1, 4]];
    let arrays: &[&[i32]] = &[&[], &[0, 2], &[7], &[2, 3, 1, 5, 2]];
    let all_but =
        |left_out: &[ElementType]| ElementType::ALL.iter().copied().filter(|e| !left_out.contains(e)).collect();
    for (extension, shapes, elements) in [
        ("png", images, vec![U8, U16]),
        ("TIFF", images, all_but(&[Bool, F16, BF16])),
        ("npy", arrays, all_but(&[BF16])),
    ] {
        for (extents, &element) in shapes.iter().flat_map(|extents| elements.iter().map(move |e| (extents, e))) {
            let mut buffer = Buffer::zeros(element, extents)?.with_mins(&vec![-4; extents.len()])?;
            for point in buffer.view().points() {
                buffer.view_mut().set_word(&point, random.u64(..) * u64::from(random.bool()));
            }
            assert_same(through(&buffer, extension).buffer(), &buffer);
        }
    }
    Ok(())
}

#[test]
fn outputs_are_scaled_rounded_and_clamped() -> Result<()> {
    let floats = row(&[[-1.0_f32], [0.0], [0.25], [0.999], [7.0], [f32::NAN]]);
    assert_eq!(through(&floats, "png").buffer().to_vec::<u8>()?, [0, 0, 64, 255, 255, 0]);
    assert_eq!(through(&row(&[[false], [true]]), "tif").buffer().to_vec::<u8>()?, [0, 255]);
    assert_eq!(through(&row(&[[sylvite_runtime::bf16::from_f32(9.5)]]), "npy").buffer().to_vec::<f32>()?, [9.5]);
    let jpeg = through(&row(&[[200 * 257_u16, 100 * 257, 0, 65535]]), "jpg").buffer().to_vec::<u8>()?;
    assert!(jpeg.len() == 3 && jpeg.iter().zip([200, 100, 0]).all(|(value, expected)| value.abs_diff(expected) <= 2));
    Ok(())
}

#[test]
fn image_samples_are_scaled_and_array_values_are_not() -> Result<()> {
    let bytes = row(&[[0_u8], [51], [255]]);
    assert_eq!(through(&bytes, "png").fit(F32, 2, None)?.to_vec::<f32>()?, [0.0, 0.2, 1.0]);
    assert_eq!(through(&bytes, "png").fit(U16, 2, None)?.to_vec::<u16>()?, [0, 51 * 257, 65535]);
    assert_eq!(through(&bytes, "png").fit(I32, 2, None)?.to_vec::<i32>()?, [0, 51, 255]);
    assert_eq!(through(&bytes, "npy").fit(F32, 2, None)?.to_vec::<f32>()?, [0.0, 51.0, 255.0]);
    assert_eq!(through(&row(&[[514_u16]]), "png").fit(U8, 2, None)?.to_vec::<u8>()?, [2]);
    assert!(through(&row(&[[f64::NAN]]), "npy").fit(F32, 0, None)?.to_vec::<f32>()?[0].is_nan());
    Ok(())
}

#[test]
fn conversions_that_lose_a_value_are_refused() {
    assert_refused(through(&row(&[[0_u16], [515]]), "png").fit(U8, 2, None), "u16, and its value at [1, 0]");
    assert_refused(through(&row(&[[200_u8]]), "png").fit(I8, 2, None), "exactly to i8");
    assert_refused(through(&row(&[[0.1_f64]]), "npy").fit(F32, 2, None), "holds f64");
    assert_refused(through(&row(&[[-1_i32]]), "npy").fit(U32, 2, None), "holds i32");
    assert_refused(through(&row(&[[i64::MAX]]), "npy").fit(F64, 2, None), "holds i64");
    assert_refused(through(&row(&[[f32::NAN]]), "npy").fit(I64, 2, None), "holds f32");
    assert_refused(through(&row(&[[2.0_f64.powi(63)]]), "npy").fit(I64, 2, None), "holds f64");
}

#[test]
fn channels_and_axes_change_only_without_loss() -> Result<()> {
    let (grey, rgba) = (row(&[[7_u8], [9]]), row(&[[7_u8, 7, 7, 255], [9, 9, 9, 255]]));
    assert_same(&through(&grey, "png").fit(U8, 3, None)?, &grey);
    assert_same(&through(&grey, "png").fit(U8, 3, Some(4))?, &rgba);
    assert_same(&through(&rgba, "png").fit(U8, 3, None)?, &rgba);
    assert_same(&through(&rgba, "png").fit(U8, 2, None)?, &Buffer::from_vec(&[2, 1], vec![7_u8, 9])?);
    assert_same(&through(&row(&[[1_u8, 2]]), "png").fit(U8, 3, Some(4))?, &row(&[[1_u8, 1, 1, 2]]));
    assert_eq!(through(&rgba, "npy").fit(U8, 4, None)?.view().extents()[..], [2, 1, 4, 1]);

    assert_refused(through(&row(&[[1_u8, 2, 3]]), "png").fit(U8, 2, None), "RGB and cannot become grey");
    assert_refused(through(&row(&[[1_u8, 2, 3, 4]]), "png").fit(U8, 3, Some(3)), "not opaque");
    assert_refused(through(&grey, "png").fit(U8, 3, Some(5)), "5 channels");
    assert_refused(through(&rgba, "npy").fit(U8, 2, None), "3 axes");
    Ok(())
}

#[test]
fn a_tiff_with_several_pages_is_refused() {
    let mut file = std::io::Cursor::new(Vec::new());
    let mut encoder = tiff::encoder::TiffEncoder::new(&mut file).unwrap();
    for page in [[1, 2], [3, 4]] {
        encoder.write_image::<tiff::encoder::colortype::Gray8>(2, 1, &page).unwrap();
    }
    assert_refused(decode(file.get_ref()), "several pages");
}

#[test]
fn unreadable_files_are_named() {
    let error: Error = InputFile::read(Path::new("no/such.png")).unwrap_err();
    assert_eq!(error.location(), Some(&Location::new("no/such.png", 0)));
    assert_refused(InputFile::read(&data("")), "cannot read the file");
    assert_refused(decode(b""), "empty");
    assert_refused(decode(b"GIF89a"), "not PNG, JPEG, TIFF or .npy");
    assert_refused(InputFile::read(&data("complex.npy")), "`<c8` is not supported");
    assert_refused(InputFile::read(&data("structured.npy")), "structured");
    assert_refused(InputFile::read(&data("cmyk.tif")), "CMYK");
}

#[test]
fn absurd_sizes_are_refused() -> Result<()> {
    let shaped = |shape| npy_with_header(&format!("{{'descr': '<f8', 'fortran_order': False, 'shape': {shape}}}"));
    assert_eq!(decode(&shaped("(2, 4)"))?.buffer().view().extents()[..], [4, 2]);
    assert_refused(decode(&shaped("(9000, 9000)")), "ends too soon");
    assert_refused(decode(&shaped("(2000000000, 2000000000, 2000000000)")), "out of memory");
    assert_refused(decode(&shaped("(99999999999,)")), "longer than");
    assert_refused(decode(&npy_with_header(&"(".repeat(9000))), "not supported");
    assert_refused(decode(b"\x93NUMPY\x02\0\xff\xff\xff\xff"), "too long");

    let mut jpeg = fs::read(data("turned.jpg")).unwrap();
    let frame = jpeg.windows(2).position(|marker| marker == [0xff, 0xc2]).unwrap();
    jpeg[frame + 5..frame + 9].fill(0xff);
    assert_refused(decode(&jpeg), "too short for an image of 65535x65535");
    Ok(())
}

#[test]
fn truncated_files_are_refused() -> Result<()> {
    let photo = InputFile::read(&data("../../../../examples/photo.png"))?;
    assert_eq!(photo.buffer().view().extents()[..], [512, 512, 3]);
    for extension in ["png", "jpg", "tif", "npy"] {
        let bytes = encode(photo.buffer(), extension)?;
        for kept in [9, 100, bytes.len() / 2, bytes.len() - 100] {
            println!("{kept} bytes of {extension}");
            assert_refused(decode(&bytes[..kept]), "cannot read this");
        }
    }
    Ok(())
}

#[test]
fn damaged_files_never_panic() {
    let mut random = fastrand::Rng::with_seed(4);
    let mut paths: Vec<_> = fs::read_dir(data("")).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    for original in paths.iter().map(|path| fs::read(path).unwrap()) {
        for _ in 0..200 {
            let mut bytes = original.clone();
            (0..random.usize(1..4)).for_each(|_| bytes[random.usize(..original.len())] = random.u8(..));
            assert!(decode(&bytes).err().is_none_or(|error| error.location().is_some()));
        }
    }
}

#[test]
fn outputs_that_a_format_cannot_hold_are_refused_early() {
    let check = |name: &str, element, extents: &[i32]| check_output(Path::new(name), element, extents);
    assert_eq!(check("out.png", F32, &[4, 4, 3]), Ok(()));
    assert_refused(check("out.gif", U8, &[4, 4]), "does not say its format");
    assert_refused(check("out.png", I32, &[4, 4]), "i32");
    assert_refused(check("out.png", U8, &[4, 4, 5]), "1 to 4 channels");
    assert_refused(check("out.tif", U8, &[0, 4]), "at least one pixel");
    assert_refused(check("out.jpg", U8, &[70_000, 4]), "at most 65500");
    assert_refused(check("no/such/out.png", U8, &[4, 4]), "directory");
}

#[test]
fn a_failed_write_leaves_the_old_file_and_nothing_else() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("out.jpg");
    fs::write(&path, "old").unwrap();
    assert_refused(write_output(&path, &row(&[[1_u8, 2, 3, 4]]).view()), "not opaque");
    assert_eq!(fs::read(&path).unwrap(), b"old");
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn outputs_have_ordinary_permissions_and_follow_links() -> Result<()> {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let directory = tempfile::tempdir().unwrap();
    let [plain, new, link] = ["plain", "new.png", "link.png"].map(|name| directory.path().join(name));
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    fs::write(&plain, "").unwrap();
    write_output(&new, &row(&[[1_u8]]).view())?;
    assert_eq!(mode(&new), mode(&plain));

    fs::set_permissions(&new, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&new, &link).unwrap();
    write_output(&link, &row(&[[2_u8]]).view())?;
    assert_eq!((InputFile::read(&new)?.buffer().to_vec::<u8>()?, mode(&new)), (vec![2], 0o640));
    Ok(())
}
