//! The arguments of `sylvite run`.

use super::settings::Setting;
use super::size::Size;
use std::path::PathBuf;

/// What to run, and on which files.
#[derive(clap::Args, Clone, Debug)]
pub struct RunOptions {
    /// The .syl file
    pub(super) pipeline: PathBuf,

    /// A PNG, JPEG, TIFF or .npy file for each input, in the order they are declared
    #[arg(value_name = "INPUT")]
    pub(super) inputs: Vec<PathBuf>,

    /// The .png, .jpg, .tif or .npy file to write; one for each output, and for each value of a tuple
    #[arg(short, long = "output", value_name = "OUTPUT", required = true)]
    pub(super) outputs: Vec<PathBuf>,

    /// Give a parameter a value
    #[arg(long = "set", value_name = "NAME=VALUE")]
    pub(super) settings: Vec<Setting>,

    /// The output's extents, and perhaps its first coordinates: 640x480, 640x480x3, 638x478+1+1; once for all
    /// outputs, or once for each [default: the first input's]
    #[arg(long = "size", value_name = "WxH")]
    pub(super) sizes: Vec<Size>,

    /// Print how long compiling and running take
    #[arg(long)]
    pub(super) time: bool,
}
