//! The value of `--size`.

use std::fmt;
use std::str::FromStr;
use sylvite::Extent;

/// The leading axes of an output, written as image tools write a geometry: `640x480`, or `638x478+1+1`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Size {
    pub extents: Vec<i32>,
    /// No more than there are extents.
    pub mins: Vec<i32>,
}

impl Size {
    /// The size that turns the box `whole` into `part`.
    pub fn of_part(part: &[Extent], whole: &[Extent]) -> Size {
        let last_trimmed = part.iter().zip(whole).rposition(|(part, whole)| part != whole);
        let axes = &part[..last_trimmed.map_or(0, |axis| axis + 1).max(2).min(part.len())];
        let is_offset = axes.iter().any(|axis| axis.min != 0);
        Size {
            extents: axes.iter().map(|axis| axis.extent).collect(),
            mins: axes.iter().filter(|_| is_offset).map(|axis| axis.min).collect(),
        }
    }
}

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Size, String> {
        let number = |text: &str| {
            text.trim().parse::<i32>().map_err(|_| {
                format!(
                    "expected whole numbers below 2^31, as in 640x480, 640x480x3 or 638x478+1+1, but found `{text}`"
                )
            })
        };
        let mut cuts: Vec<_> = text.match_indices(['+', '-']).map(|(start, _)| start).collect();
        cuts.push(text.len());
        let extents: Vec<_> = text[..cuts[0]].split(['x', 'X', '×']).map(number).collect::<Result<_, _>>()?;
        let mins: Vec<_> = cuts.windows(2).map(|cut| number(&text[cut[0]..cut[1]])).collect::<Result<_, _>>()?;
        if mins.len() > extents.len() {
            return Err("there are more first coordinates than extents".into());
        }
        Ok(Size { extents, mins })
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.extents.iter().map(i32::to_string)).join("x"))?;
        self.mins.iter().try_for_each(|min| write!(f, "{min:+}"))
    }
}
