//! What a set of objects defines and needs, read before they are linked.

use object::{Architecture, BinaryFormat, Object, ObjectSection, ObjectSymbol};
use std::collections::{BTreeSet, HashMap};
use sylvite_runtime::{Error, Result};

/// More than the stub and the table entry that one relocation can need.
const BYTES_PER_RELOCATION: usize = 64;

/// More than the padding that LLVM adds to a section.
const BYTES_PER_SECTION: usize = 128;

/// Names are as in the IR, without the platform's prefix.
pub(crate) struct Survey<'a> {
    /// An object's names come after those that it needs, cycles apart: LLVM recurses to link what is not yet linked.
    pub(crate) defined: Vec<&'a str>,
    /// What no object defines.
    pub(crate) undefined: BTreeSet<&'a str>,
    /// At least as much memory as linking takes.
    pub(crate) bytes: usize,
}

#[derive(Default)]
struct Summary<'a> {
    defines: Vec<&'a str>,
    needs: Vec<&'a str>,
    bytes: usize,
}

impl<'a> Survey<'a> {
    pub(crate) fn of(objects: &[&'a [u8]]) -> Result<Self> {
        let mut summaries: Vec<Summary> = objects.iter().map(|bytes| summarize(bytes)).collect::<Result<_>>()?;
        let owners: HashMap<&str, usize> = (summaries.iter().enumerate())
            .flat_map(|(index, summary)| summary.defines.iter().map(move |&name| (name, index)))
            .collect();
        let bytes = summaries.iter().map(|summary| summary.bytes).sum();
        let mut survey = Self { defined: Vec::new(), undefined: BTreeSet::new(), bytes };
        let mut entered = vec![false; summaries.len()];
        for root in 0..summaries.len() {
            entered[root] = true;
            let mut path = vec![root];
            while let Some(&index) = path.last() {
                match summaries[index].needs.pop().map(|name| owners.get(name).ok_or(name)) {
                    Some(Ok(&owner)) => path.extend((!std::mem::replace(&mut entered[owner], true)).then_some(owner)),
                    Some(Err(name)) => survey.undefined.extend([name]),
                    None => {
                        survey.defined.append(&mut summaries[index].defines);
                        path.pop();
                    }
                }
            }
        }
        Ok(survey)
    }
}

fn summarize(bytes: &[u8]) -> Result<Summary<'_>> {
    let malformed = |error: object::Error| Error::new(format!("an object is malformed: {error}"));
    let file = object::File::parse(bytes).map_err(malformed)?;
    if !runs_here(&file) {
        return Err(Error::new(format!("an object is {:?} for {:?}", file.format(), file.architecture()))
            .help("only code that was compiled for this machine can be loaded"));
    }
    let mut summary = Summary::default();
    for section in file.sections() {
        let extra = BYTES_PER_SECTION + BYTES_PER_RELOCATION * section.relocations().count();
        summary.bytes += (section.size() + 2 * section.align()) as usize + extra;
    }
    let prefix = if file.format() == BinaryFormat::MachO { "_" } else { "" };
    for symbol in file.symbols().filter(ObjectSymbol::is_global) {
        let name = symbol.name().map_err(malformed)?;
        let names = if symbol.is_undefined() { &mut summary.needs } else { &mut summary.defines };
        names.push(name.strip_prefix(prefix).unwrap_or(name));
    }
    Ok(summary)
}

fn runs_here(file: &object::File) -> bool {
    let architecture = match file.architecture() {
        Architecture::X86_64 => cfg!(target_arch = "x86_64"),
        Architecture::Aarch64 => cfg!(target_arch = "aarch64"),
        _ => false,
    };
    architecture && (file.format() == BinaryFormat::MachO) == cfg!(target_os = "macos")
}
