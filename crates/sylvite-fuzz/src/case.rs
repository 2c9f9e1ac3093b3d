//! A program and its calls as plain data, and their form as a `.syl` file with a header of comments.

use std::fmt;
use std::str::FromStr;
use sylvite::{Error, Extent, Result, Target};

/// One test.
#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    /// The seed that it came from, before any shrinking.
    pub seed: u64,
    /// What to compile for.
    pub target: Target,
    /// The pipeline as `.syl` text, with one directive a line.
    pub source: String,
    /// What to call it with, in order.
    pub calls: Vec<Call>,
}

/// How to make the arguments of a call. It stays usable when parts of the pipeline are dropped.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Call {
    /// Seeds the contents of the buffers, and the scalars that are not listed.
    pub data: u64,
    /// Integer and bool parameters, by name.
    pub scalars: Vec<(String, i64)>,
    /// Inputs by name, and `out0`, `out1` and so on for the output functions in order. An input that is left out is
    /// planar and fitted, and an output is like `out0`.
    pub buffers: Vec<BufferPlan>,
}

/// The shape of one buffer.
#[derive(Clone, Debug, PartialEq)]
pub struct BufferPlan {
    /// Which buffer.
    pub name: String,
    /// Its coordinates.
    pub coverage: Coverage,
    /// Its strides.
    pub layout: Layout,
}

/// The coordinates that a buffer covers.
#[derive(Clone, Debug, PartialEq)]
pub enum Coverage {
    /// Just what the bounds query asks for.
    Fitted,
    /// One coordinate less than that, so the call must be refused.
    Short,
    /// This box. Spare axes are ignored, and missing ones have only the coordinate 0.
    Given(Vec<Extent>),
}

/// How a buffer lies in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// x is innermost, and there are no gaps.
    Planar,
    /// Planar, with gaps between rows.
    Padded,
    /// The last of three axes is innermost; with fewer axes, x has a stride of 3.
    Interleaved,
    /// y is innermost.
    Transposed,
    /// x has a stride of 2.
    Sliced,
    /// x has a stride of -1.
    Mirrored,
    /// Every axis but x has a negative stride.
    Flipped,
}

impl Layout {
    pub(crate) const ALL: [Layout; 7] =
        [Self::Planar, Self::Padded, Self::Interleaved, Self::Transposed, Self::Sliced, Self::Mirrored, Self::Flipped];

    fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

impl Call {
    pub(crate) fn buffer(&self, name: &str) -> Option<&BufferPlan> {
        self.buffers.iter().find(|plan| plan.name == name)
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "data={}", self.data)?;
        self.scalars.iter().try_for_each(|(name, value)| write!(f, " {name}={value}"))?;
        for BufferPlan { name, coverage, layout } in &self.buffers {
            let coverage = match coverage {
                Coverage::Fitted => "fitted".to_owned(),
                Coverage::Short => "short".to_owned(),
                Coverage::Given(axes) => axes.iter().map(|axis| format!("({},{})", axis.min, axis.extent)).collect(),
            };
            write!(f, " {name}={}:{coverage}", layout.name())?;
        }
        Ok(())
    }
}

fn parse_buffer(name: &str, layout: &str, coverage: &str) -> Option<BufferPlan> {
    let axis = |text: &str| {
        let (min, extent) = text.strip_prefix('(')?.split_once(',')?;
        Some(Extent { min: min.parse().ok()?, extent: extent.parse().ok()? })
    };
    let coverage = match coverage {
        "fitted" => Coverage::Fitted,
        "short" => Coverage::Short,
        _ => Coverage::Given(coverage.split_terminator(')').map(axis).collect::<Option<_>>()?),
    };
    let layout = Layout::ALL.into_iter().find(|known| known.name() == layout)?;
    Some(BufferPlan { name: name.to_owned(), coverage, layout })
}

impl FromStr for Call {
    type Err = Error;

    fn from_str(text: &str) -> Result<Call> {
        let mut call = Call::default();
        let mut add = |word: &str| {
            let (name, value) = word.split_once('=')?;
            match value.split_once(':') {
                Some((layout, coverage)) => call.buffers.push(parse_buffer(name, layout, coverage)?),
                None if name == "data" => call.data = value.parse().ok()?,
                None => call.scalars.push((name.to_owned(), value.parse().ok()?)),
            }
            Some(())
        };
        for word in text.split_whitespace() {
            add(word).ok_or_else(|| {
                Error::new(format!("`{word}` is not an argument"))
                    .help("write it as in data=7, n=2, in0=planar:fitted or out0=padded:(0,9)(-1,4)")
            })?;
        }
        Ok(call)
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "# seed: {}\n# target: {}", self.seed, self.target)?;
        self.calls.iter().try_for_each(|call| writeln!(f, "# call: {call}"))?;
        f.write_str(&self.source)
    }
}

impl FromStr for Case {
    type Err = Error;

    fn from_str(text: &str) -> Result<Case> {
        let mut case = Case { seed: 0, target: Target::host(), source: String::new(), calls: Vec::new() };
        for line in text.lines() {
            match line.strip_prefix('#').map(|comment| comment.trim().split_once(": ")) {
                Some(Some(("seed", seed))) => {
                    case.seed = seed.parse().map_err(|_| Error::new(format!("`{seed}` is not a seed")))?;
                }
                Some(Some(("target", target))) => case.target = target.parse()?,
                Some(Some(("call", call))) => case.calls.push(call.parse()?),
                Some(_) => {}
                None => case.source.extend([line, "\n"]),
            }
        }
        Ok(case)
    }
}
