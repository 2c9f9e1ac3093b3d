//! NumPy's `.npy` files. x is the last axis of the array.

use super::cause;
use super::convert::{Meaning, convert};
use npyz::{DType, NpyHeader, Order, WriteOptions, WriterBuilder};
use std::io::{ErrorKind, Read, Write};
use sylvite_runtime::{Buffer, ElementType, Error, Result};

/// NumPy's own limit.
const MAX_HEADER_BYTES: usize = 10_000;

/// The marks of this machine's byte order, and of the other.
const BYTE_ORDERS: [char; 2] = if cfg!(target_endian = "little") { ['<', '>'] } else { ['>', '<'] };

/// NumPy's name for a type, without the byte order, if it has that type.
fn type_code(element: ElementType) -> Option<String> {
    use ElementType::*;
    let kind = match element {
        Bool => 'b',
        I8 | I16 | I32 | I64 => 'i',
        U8 | U16 | U32 | U64 => 'u',
        F16 | F32 | F64 => 'f',
        BF16 => return None,
    };
    Some(format!("{kind}{}", element.bytes()))
}

pub(super) fn decode(mut reader: impl Read) -> Result<Buffer> {
    let header = read_header(&mut reader)?;
    let description = header.dtype().descr();
    let name = description.trim_matches('\'');
    let element = ElementType::ALL.iter().copied().find(|&element| type_code(element).as_deref() == name.get(1..));
    let element = element.ok_or_else(|| unsupported(&format!("the dtype `{name}`")))?;
    let too_long = |_| Error::new(format!("its shape {:?} has an axis longer than {}", header.shape(), i32::MAX));
    let extents: Vec<i32> =
        header.shape().iter().rev().map(|&n| n.try_into().map_err(too_long)).collect::<Result<_>>()?;
    let mut order = Vec::from_iter(0..extents.len());
    if header.order() == Order::Fortran {
        order.reverse();
    }
    let stored = if element == ElementType::Bool { ElementType::U8 } else { element };
    let mut buffer = Buffer::with_order(stored, &extents, &order)?;
    read_exact(&mut reader, buffer.as_mut_bytes()?)?;
    if name.starts_with(BYTE_ORDERS[1]) {
        buffer.as_mut_bytes()?.chunks_exact_mut(element.bytes()).for_each(<[u8]>::reverse);
    }
    if element == ElementType::Bool {
        return convert(&buffer, element, Meaning::Number);
    }
    Ok(buffer)
}

fn unsupported(what: &str) -> Error {
    Error::new(format!("{what} is not supported")).help("save an array of bools, integers or floats")
}

fn read_exact(reader: &mut impl Read, bytes: &mut [u8]) -> Result<()> {
    reader.read_exact(bytes).map_err(|error| match error.kind() {
        ErrorKind::UnexpectedEof => Error::new("it ends too soon"),
        _ => cause(error),
    })
}

/// The library's parser bounds neither a header's length nor its nesting, so both are checked first.
fn read_header(reader: &mut impl Read) -> Result<NpyHeader> {
    let mut bytes = vec![0; 8];
    read_exact(reader, &mut bytes)?;
    let (mut length, length_bytes) = ([0; 4], if bytes[6] == 1 { 2 } else { 4 });
    read_exact(reader, &mut length[..length_bytes])?;
    bytes.extend(&length[..length_bytes]);
    let (start, length) = (bytes.len(), u32::from_le_bytes(length) as usize);
    if length > MAX_HEADER_BYTES {
        return Err(Error::new(format!("its header of {length} bytes is too long")));
    }
    bytes.resize(start + length, 0);
    read_exact(reader, &mut bytes[start..])?;
    // A plain array's header is one dictionary, which holds one tuple.
    if bytes[start..].iter().filter(|byte| b"{[(".contains(byte)).count() > 2 {
        return Err(unsupported("a structured or dated dtype"));
    }
    NpyHeader::from_reader(&bytes[..]).map_err(cause)
}

/// `array` has x innermost, and a type that NumPy has.
pub(super) fn encode(array: &Buffer, mut writer: impl Write) -> Result<()> {
    let byte_order = if array.element().bytes() == 1 { '|' } else { BYTE_ORDERS[0] };
    let code = type_code(array.element()).expect("the array has a type that NumPy has");
    let dtype = DType::Plain(format!("{byte_order}{code}").parse().map_err(cause)?);
    let shape: Vec<u64> = array.dims().iter().rev().map(|dim| dim.extent as u64).collect();
    WriteOptions::new_header_only()
        .dtype(dtype)
        .shape(&shape)
        .writer(&mut writer)
        .write_header_only()
        .map_err(cause)?;
    writer.write_all(array.as_bytes()).map_err(cause)
}
