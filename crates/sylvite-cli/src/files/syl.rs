//! Reading a `.syl` file.

use super::{cause, whole_file};
use std::fs;
use std::path::Path;
use sylvite::{Error, Pipeline, Result};

/// The pipeline in a `.syl` file, which is UTF-8 unless a byte order mark says UTF-16.
pub fn read_pipeline(path: &Path) -> Result<Pipeline> {
    let file = whole_file(path);
    let bytes = fs::read(path).map_err(|error| cause(error).context("cannot read the pipeline").at(&file))?;
    let source = encoding_rs::UTF_8.decode(&bytes).0;
    if source.contains('\0') {
        return Err(Error::new("the pipeline is not a text file").at(&file).help("name the .syl file first"));
    }
    Pipeline::parse(&source, &file.file)
}
