//! Serves host calls. Foreign code gets copies, so that all it could read or write is checked.

use super::Stop;
use super::memory::{Memory, Point};
use super::races::Access;
use crate::{HostSite, ViewSpec};
use sylvite_ir::ArrayId;
use sylvite_lang::{ExternalCall, Scalar, failed_requirement, fill_message};
use sylvite_runtime::{Buffer, ElementType};

/// The words of one call that are still to be read.
pub(super) struct Request<'r, 'a, 'o> {
    pub words: &'r [u64],
    pub addresses: &'r [(ArrayId, Point)],
    pub memory: &'r mut Memory<'a, 'o>,
}

fn widened(point: &[i32]) -> Point {
    point.iter().map(|&at| at.into()).collect()
}

impl<'r> Request<'r, '_, '_> {
    pub fn serve(mut self, site: &HostSite, print: &dyn Fn(&str)) -> Result<(), Stop> {
        match site {
            HostSite::Fail(template, types) => return Err(template.fill(self.scalars(types)).into()),
            HostSite::Require(table) => {
                let (func, message, types) = &table[self.take(1)[0] as usize - 1];
                return Err(failed_requirement(func, message, self.scalars(types)).into());
            }
            HostSite::Print(message, types) => print(&fill_message(message, self.scalars(types))),
            HostSite::Trace { .. } => {}
            HostSite::External { code, inputs, outputs, scalars } => {
                let inputs = inputs.iter().map(|&spec| self.read(spec)).collect::<Result<Vec<_>, _>>()?;
                let mut outputs = outputs.iter().map(|&spec| self.blank(spec)).collect::<Result<Vec<_>, _>>()?;
                code.call(ExternalCall {
                    inputs: &Vec::from_iter(inputs.iter().map(Buffer::view)),
                    scalars: &self.scalars(scalars),
                    outputs: &mut Vec::from_iter(outputs.iter_mut().map(|output| output.1.view_mut())),
                })?;
                outputs.iter().try_for_each(|(array, buffer)| self.write(*array, buffer))?;
            }
            // The cache never hits, so the function is computed, and all that would be kept is then read.
            HostSite::Recall { .. } => {}
            HostSite::Remember { views, .. } => views.iter().try_for_each(|&spec| self.read(spec).map(drop))?,
        }
        Ok(())
    }

    fn take(&mut self, count: usize) -> &'r [u64] {
        self.words.split_off(..count).expect("a call has the words that its site describes")
    }

    fn scalars(&mut self, types: &[ElementType]) -> Vec<Scalar> {
        types.iter().zip(self.take(types.len())).map(|(&ty, &word)| Scalar::from_word(ty, word)).collect()
    }

    /// The array of the next box, and a buffer of its shape.
    fn blank(&mut self, spec: ViewSpec) -> Result<(ArrayId, Buffer), Stop> {
        let (spans, addresses) = self.take(spec.words()).split_at(2 * spec.rank);
        let (mins, extents): (Vec<_>, Vec<_>) = spans.chunks(2).map(|span| (span[0] as i32, span[1] as i32)).unzip();
        Ok((self.addresses[addresses[0] as usize].0, Buffer::zeros(spec.element, &extents)?.with_mins(&mins)?))
    }

    fn read(&mut self, spec: ViewSpec) -> Result<Buffer, Stop> {
        let (array, mut buffer) = self.blank(spec)?;
        for point in buffer.view().points() {
            buffer.view_mut().set_word(&point, self.memory.load(array, &widened(&point))?);
        }
        Ok(buffer)
    }

    fn write(&mut self, array: ArrayId, buffer: &Buffer) -> Result<(), Stop> {
        let view = buffer.view();
        view.points().try_for_each(|point| {
            let word = view.word(&point).expect("the point is the buffer's own");
            self.memory.store(array, &widened(&point), word, Access::Write, None)
        })
    }
}
