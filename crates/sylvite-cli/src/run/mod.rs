//! `sylvite run`: compiles a `.syl` file, and calls it on files. `docs/command-line.md` states its rules.

mod channels;
mod constraints;
mod options;
mod paths;
mod settings;
mod shapes;
mod size;
mod timing;
mod wording;

pub use options::RunOptions;

use crate::files::{InputFile, check_output, read_pipeline, whole_file, write_deep_output, write_output};
use settings::Scalars;
use shapes::{ShapeRules, Shapes};
use std::io::{self, Write};
use std::path::PathBuf;
use sylvite::{Arg, Buffer, ElementType, Error, Hooks, Kernel, Queries, Result};
use sylvite_lang::BufferDecl;
use timing::timed;

/// Runs the command. No file is written unless the whole pipeline has been computed.
pub fn run(options: &RunOptions) -> Result<()> {
    let (pipeline, parsing) = timed(|| read_pipeline(&options.pipeline))?;
    let (kernel, lowering) = timed(|| pipeline.compile().map_err(|error| error.at(&whole_file(&options.pipeline))))?;
    let (snapshot, queries) = (pipeline.snapshot()?, pipeline.queries()?);
    paths::check(kernel.signature(), options)?;
    let scalars = Scalars::new(kernel.signature(), &options.settings)?;
    let rules = ShapeRules::new(&snapshot, &options.sizes)?;

    let files: Vec<_> = options.inputs.iter().map(|path| InputFile::read(path)).collect::<Result<_>>()?;
    let is_deep = files.first().is_some_and(|file| file.is_image() && file.buffer().element() == ElementType::U16);
    let mut inputs = fit_inputs(&rules, &queries, &scalars, files)?;
    let shapes = rules.shapes(&scalars.with_inputs(&inputs))?;
    for (input, decl) in inputs.iter_mut().zip(rules.signature.inputs()) {
        if let Some(order) = rules.constraints.axis_order(decl, &shapes.words) {
            *input = input.view().to_buffer(&order)?;
        }
    }
    let args = scalars.with_inputs(&inputs);
    let mut outputs = new_outputs(&rules, &shapes, &options.outputs)?;

    let ((), first_call) = timed(|| call(&kernel, &args, &mut outputs)).map_err(|error| {
        let Some(size) = rules.size_that_fits(&queries, &args, &shapes) else { return error };
        let earlier = error.advice().map(|advice| format!("{advice}; ")).unwrap_or_default();
        error.help(format!("{earlier}`--size {size}` is the most that the input allows"))
    })?;
    let write = if is_deep { write_deep_output } else { write_output };
    options.outputs.iter().zip(&outputs).try_for_each(|(path, output)| write(path, &output.view()))?;
    // Only after writing, since another call would change an output that is updated in place.
    if options.time {
        timing::report(&kernel, &args, &mut outputs, parsing + lowering + first_call)?;
    }
    Ok(())
}

fn fit_inputs(rules: &ShapeRules, queries: &Queries, scalars: &Scalars, files: Vec<InputFile>) -> Result<Vec<Buffer>> {
    let mut images = files.iter().zip(rules.signature.inputs()).filter(|(file, _)| file.is_image());
    images.try_for_each(|(_, decl)| check_channels_are_last(decl))?;
    let channels = channels::wanted_channels(rules, queries, scalars, &files)?;
    let fit = |((file, channels), decl): ((InputFile, _), &BufferDecl)| {
        let context = format!("for the input `{}`", decl.name);
        file.fit(decl.element, decl.axes.len(), channels).map_err(|error| error.context(context))
    };
    files.into_iter().zip(channels).zip(rules.signature.inputs()).map(fit).collect()
}

/// Axes are matched by position, so an input declared `[c, x, y]` would take columns for channels.
fn check_channels_are_last(decl: &BufferDecl) -> Result<()> {
    if matches!(&decl.axes[..], [first, _, _] if &*first.name == "c") {
        return Err(Error::new(format!("`{}` has its channels first, but an image's axes are x, y and c", decl.name))
            .at(&decl.location)
            .help("declare it as [x, y, c], which suits interleaved pixels too"));
    }
    Ok(())
}

fn new_outputs(rules: &ShapeRules, shapes: &Shapes, paths: &[PathBuf]) -> Result<Vec<Buffer>> {
    let mut outputs = Vec::new();
    for ((decl, region), path) in rules.signature.outputs.iter().zip(&shapes.outputs).zip(paths) {
        let (mins, extents): (Vec<_>, Vec<_>) = region.iter().map(|axis| (axis.min, axis.extent)).unzip();
        check_output(path, decl.element, &extents)?;
        let order = rules.constraints.axis_order(decl, &shapes.words).unwrap_or_else(|| (0..region.len()).collect());
        let output = Buffer::with_order(decl.element, &extents, &order).and_then(|output| output.with_mins(&mins));
        outputs.push(output.map_err(|e| e.context(format!("for the output `{}`", decl.name)).at(&decl.location))?);
    }
    Ok(outputs)
}

fn call(kernel: &Kernel, args: &[Arg], outputs: &mut [Buffer]) -> Result<()> {
    // The default hooks would panic once the reader of standard error has gone.
    let hooks = Hooks {
        print: &|line| _ = writeln!(io::stderr(), "{line}"),
        trace: &|event| _ = writeln!(io::stderr(), "{event}"),
        ..Hooks::default()
    };
    kernel.call(args, &mut Vec::from_iter(outputs.iter_mut().map(Buffer::view_mut)), &hooks)
}
