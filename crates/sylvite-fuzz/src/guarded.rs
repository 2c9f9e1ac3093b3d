//! Buffers between two inaccessible pages, with canaries in every gap.

use crate::Layout;
use std::ptr::null_mut;
use sylvite::{Buffer, Dim, ElementType, View, ViewMut};

const CANARY: u8 = 0xa5;

/// Kernels are specialized on strides below this. Avoiding them lets calls of every size share one compilation.
const PLAIN_STRIDE: i64 = 5;

pub(crate) struct Guarded {
    /// The first accessible byte, and how many there are.
    start: *mut u8,
    length: usize,
    /// Where the element at the minimum of every axis is, in bytes from `start`.
    origin: usize,
    element: ElementType,
    dims: Vec<Dim>,
}

fn page_size() -> usize {
    // SAFETY: this only reads a constant of the system.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

fn lay_out(dims: &mut [Dim], layout: Layout) {
    let mut order: Vec<usize> = (0..dims.len()).collect();
    let mut stride = 1;
    match (layout, dims.len()) {
        (Layout::Interleaved, 3..) => order.rotate_right(1),
        (Layout::Interleaved, _) => stride = 3,
        (Layout::Sliced, _) => stride = 2,
        (Layout::Transposed, 2..) => order.swap(0, 1),
        _ => {}
    }
    for &axis in &order {
        let backward = layout == if axis == 0 { Layout::Mirrored } else { Layout::Flipped };
        dims[axis].stride = if backward { -stride } else { stride };
        stride *= i64::from(dims[axis].extent.max(1));
        stride = match layout {
            Layout::Padded => stride + PLAIN_STRIDE,
            Layout::Interleaved if axis == 2 && stride <= 3 => 3,
            Layout::Planar | Layout::Flipped if dims.len() < 3 => stride,
            _ => stride.max(PLAIN_STRIDE),
        };
    }
}

impl Guarded {
    /// A copy of `contents` that touches the guard page after it if `at_end`, and otherwise the one before it.
    pub fn new(contents: &Buffer, layout: Layout, at_end: bool) -> Guarded {
        let (element, mut dims, page) = (contents.element(), contents.dims().to_vec(), page_size());
        lay_out(&mut dims, layout);
        let reach = |sign: i64| dims.iter().map(move |dim| (sign * dim.stride).max(0) * i64::from(dim.extent - 1));
        let bytes = |elements: i64| if contents.view().is_empty() { 0 } else { elements as usize * element.bytes() };
        let (before, after) = (bytes(reach(-1).sum()), bytes(reach(1).sum::<i64>() + 1));
        let length = (before + after).next_multiple_of(page);
        // SAFETY: a new anonymous mapping aliases nothing.
        let mapping = unsafe {
            libc::mmap(null_mut(), length + 2 * page, libc::PROT_NONE, libc::MAP_PRIVATE | libc::MAP_ANON, -1, 0)
        };
        assert!(mapping != libc::MAP_FAILED, "cannot map a buffer: {}", std::io::Error::last_os_error());
        let origin = if at_end { length - after } else { before };
        let mut guarded = Guarded { start: mapping.cast::<u8>().wrapping_add(page), length, origin, element, dims };
        guarded.protect(libc::PROT_READ | libc::PROT_WRITE);
        // SAFETY: these bytes were just mapped and made writable.
        unsafe { guarded.start.write_bytes(CANARY, length) };
        guarded.view_mut().copy_from(&contents.view()).expect("the shapes are the same");
        guarded
    }

    fn protect(&mut self, access: libc::c_int) {
        // SAFETY: the pages are this buffer's own, and no view of them is live.
        let status = unsafe { libc::mprotect(self.start.cast(), self.length, access) };
        assert!(status == 0, "cannot protect a buffer: {}", std::io::Error::last_os_error());
    }

    /// Makes any write a crash.
    pub fn into_read_only(mut self) -> Guarded {
        self.protect(libc::PROT_READ);
        self
    }

    pub fn view(&self) -> View<'_> {
        // SAFETY: `new` mapped and filled all that `dims` reaches from the origin.
        unsafe { View::from_raw(self.start.add(self.origin), self.element, &self.dims) }.expect("it is aligned")
    }

    pub fn view_mut(&mut self) -> ViewMut<'_> {
        // SAFETY: as in `view`, and `self` is borrowed exclusively.
        unsafe { ViewMut::from_raw(self.start.add(self.origin), self.element, &self.dims) }.expect("it is aligned")
    }

    /// Whether only elements have been written, and every bool is 0 or 1.
    pub fn is_intact(&self) -> bool {
        // SAFETY: these bytes are mapped and initialized, and nothing writes them while `self` is borrowed.
        let mut bytes = unsafe { std::slice::from_raw_parts(self.start, self.length) }.to_vec();
        let size = self.element.bytes();
        for point in self.view().points() {
            let steps: i64 = point.iter().zip(&self.dims).map(|(at, dim)| i64::from(at - dim.min) * dim.stride).sum();
            let element = &mut bytes[self.origin.wrapping_add_signed(steps as isize * size as isize)..][..size];
            if self.element == ElementType::Bool && element[0] > 1 {
                return false;
            }
            element.fill(CANARY);
        }
        bytes.iter().all(|&byte| byte == CANARY)
    }
}

impl Drop for Guarded {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `new` made, and no view outlives `self`.
        unsafe { libc::munmap(self.start.sub(page_size()).cast(), self.length + 2 * page_size()) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_layout_keeps_its_contents_and_notices_a_stray_write() {
        let contents = Buffer::from_fn(&[4, 3, 2], |at| (at[0] + 10 * at[1] + 100 * at[2]) as u16).unwrap();
        for (layout, at_end) in Layout::ALL.into_iter().flat_map(|layout| [(layout, false), (layout, true)]) {
            let guarded = Guarded::new(&contents, layout, at_end);
            assert_eq!(guarded.view().to_vec::<u16>(), contents.to_vec(), "{layout:?}");
            assert!(guarded.is_intact());
            // SAFETY: the byte is in the mapping, and no view is live.
            unsafe { guarded.start.add(guarded.length / 2).write(0) };
            assert!(!guarded.is_intact());
        }
    }
}
