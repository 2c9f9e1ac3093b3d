//! Checks that the files on the command line match a pipeline's buffers.

use super::RunOptions;
use super::wording::{counted, names};
use crate::files::whole_file;
use std::fs;
use std::path::Path;
use sylvite::{Error, Result, Signature};

pub(super) fn check(signature: &Signature, options: &RunOptions) -> Result<()> {
    let refuse = |wanted: usize, noun: &str, given: usize| {
        let (wanted, given) = (counted(wanted, noun), counted(given, &format!("{noun} file")));
        Error::new(format!("the pipeline has {wanted}, but the command names {given}"))
            .at(&whole_file(&options.pipeline))
    };
    let inputs: Vec<_> = signature.inputs().map(|decl| &*decl.name).collect();
    if inputs.len() != options.inputs.len() {
        return Err(refuse(inputs.len(), "input", options.inputs.len()).help(match inputs[..] {
            [] => "name no input file".into(),
            _ => format!("after the pipeline, name one file for each of: {}", names(inputs)),
        }));
    }
    if signature.outputs.len() != options.outputs.len() {
        let outputs = output_names(signature);
        return Err(refuse(outputs.len(), "output", options.outputs.len())
            .help(format!("give one `-o` for each of: {}", names(outputs.iter().map(String::as_str)))));
    }
    for (position, path) in options.outputs.iter().enumerate() {
        if options.outputs[..position].iter().any(|earlier| is_same_file(earlier, path)) {
            return Err(Error::new("two outputs would be written to one file")
                .at(&whole_file(path))
                .help("give each `-o` its own name"));
        }
    }
    Ok(())
}

/// With the position of each value of a tuple.
fn output_names(signature: &Signature) -> Vec<String> {
    let tuples = signature.outputs.chunk_by(|a, b| a.name == b.name);
    let values = tuples.flat_map(|tuple| {
        (0..tuple.len()).map(move |index| match tuple {
            [only] => only.name.to_string(),
            _ => format!("{}[{index}]", tuple[index].name),
        })
    });
    values.collect()
}

fn is_same_file(a: &Path, b: &Path) -> bool {
    let resolve = |path: &Path| fs::canonicalize(path).or_else(|_| std::path::absolute(path)).ok();
    resolve(a).is_some_and(|a| Some(a) == resolve(b))
}
