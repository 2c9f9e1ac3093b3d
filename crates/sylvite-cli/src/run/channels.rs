//! Decides whether each image goes to the pipeline as grey or RGB, and with or without alpha.

use super::settings::Scalars;
use super::shapes::ShapeRules;
use crate::files::InputFile;
use sylvite::{Buffer, Extent, Queries, Result};

const CHANNEL_AXIS: usize = 2;
const GREY_ALPHA: i32 = 2;
const RGB: i32 = 3;
const RGBA: i32 = 4;
/// More channels than any image has. A pipeline that reads them all adapts to what it is given.
const TOO_MANY: i32 = 5;
/// Stand-ins are cut to this size, which keeps the shape of a colour matrix or a filter.
const STAND_IN_EXTENT: i32 = 16;

/// For each input, how many channels the pipeline is written for; `None` if it is no image or has no channel axis.
pub(super) fn wanted_channels(
    rules: &ShapeRules,
    queries: &Queries,
    scalars: &Scalars,
    files: &[InputFile],
) -> Result<Vec<Option<i32>>> {
    let cut =
        |file: &InputFile, axis: usize| file.buffer().dims().get(axis).map_or(1, |dim| dim.extent.min(STAND_IN_EXTENT));
    let inputs = || files.iter().zip(rules.signature.inputs());
    let extents = inputs().map(|(file, decl)| (0..decl.axes.len()).map(|axis| cut(file, axis)).collect()).collect();
    let mut trial = Trial { rules, queries, scalars, extents };
    let mut wanted = vec![None; files.len()];
    for (input, (file, decl)) in inputs().enumerate() {
        if file.is_image() && decl.axes.len() > CHANNEL_AXIS {
            // Outputs follow the first input, so the channels that are read can change once it is widened.
            for _ in 0..2 {
                trial.extents[input][CHANNEL_AXIS] = trial.better_count(input)?;
            }
            wanted[input] = Some(trial.extents[input][CHANNEL_AXIS]);
        }
    }
    Ok(wanted)
}

/// A call that is only asked about, with stand-ins for its inputs.
struct Trial<'a> {
    rules: &'a ShapeRules<'a>,
    queries: &'a Queries,
    scalars: &'a Scalars,
    extents: Vec<Vec<i32>>,
}

impl Trial<'_> {
    fn better_count(&self, input: usize) -> Result<i32> {
        let count = self.extents[input][CHANNEL_AXIS];
        let mut shapes = self.rules.shapes(&self.scalars.with_inputs(&self.stand_ins(&self.extents)?))?;
        let decl = self.rules.signature.inputs().nth(input).expect("each file has an input");
        if let Some(required) = self.rules.constraints.value(decl.axes[CHANNEL_AXIS].extent, &shapes.words) {
            return Ok(if (1..=RGBA).contains(&required) { required } else { count });
        }
        let Some(Extent { min, extent }) = self.channels_read(input, &shapes.outputs) else { return Ok(count) };
        let end = min.saturating_add(extent);
        if min < 0 || extent == 0 || end >= TOO_MANY {
            return Ok(count);
        }
        // Channel 1 alone is green, which a grey image does not keep where its alpha is.
        if end > count || (count == GREY_ALPHA && min == 1) {
            return Ok(if end == RGBA || count == GREY_ALPHA { RGBA } else { RGB });
        }
        shapes.outputs.iter_mut().filter_map(|axes| axes.get_mut(CHANNEL_AXIS)).for_each(|axis| axis.extent = TOO_MANY);
        let follows_output = self.channels_read(input, &shapes.outputs).is_some_and(|read| read.extent >= TOO_MANY);
        // Picking out a channel is deliberate, but alpha or colours that the output has no room for would be lost.
        Ok(if min == 0 && (end == RGB || follows_output) { end } else { count })
    }

    /// Asks with spare channels, so that a boundary condition hides none that are read.
    fn channels_read(&self, input: usize, outputs: &[Vec<Extent>]) -> Option<Extent> {
        let mut extents = self.extents.clone();
        extents[input][CHANNEL_AXIS] = TOO_MANY;
        let (inputs, outputs) = (self.stand_ins(&extents).ok()?, Vec::from_iter(outputs.iter().map(Vec::as_slice)));
        // Whatever has no answer here is refused by the real call, with its real sizes in the message.
        Some(self.queries.inputs_needed(self.scalars.with_inputs(&inputs), &outputs).ok()?[input][CHANNEL_AXIS])
    }

    fn stand_ins(&self, extents: &[Vec<i32>]) -> Result<Vec<Buffer>> {
        self.rules.signature.inputs().zip(extents).map(|(decl, extents)| Buffer::zeros(decl.element, extents)).collect()
    }
}
