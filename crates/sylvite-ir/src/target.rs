//! The machine that code is made for.

use crate::Type;
use std::fmt;
use std::str::FromStr;
use sylvite_runtime::{Error, Result};

/// An instruction set. On x86-64, each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Isa {
    /// x86-64 with SSE4.1.
    Sse4,
    /// x86-64 with AVX2, FMA and F16C.
    Avx2,
    /// x86-64 with AVX-512 F, CD, BW, DQ and VL.
    Avx512,
    /// [`Isa::Avx512`] with VBMI and VNNI, as from Ice Lake and Zen 4 on.
    Avx512Vbmi,
    /// AArch64.
    Neon,
}

/// An operating system.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Os {
    Linux,
    MacOs,
}

/// What code may use. Its text form is Halide's, such as `host` or `x86-64-linux-avx2`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    /// The instructions.
    pub isa: Isa,
    /// The operating system.
    pub os: Os,
}

impl Target {
    /// All that this machine has.
    pub fn host() -> Target {
        #[cfg(target_arch = "x86_64")]
        let isa = {
            macro_rules! has {
                ($($feature:tt)*) => { $(is_x86_feature_detected!($feature))&&* };
            }
            match (has!("avx512f" "avx512cd" "avx512bw" "avx512dq" "avx512vl"), has!("avx2" "fma" "f16c" "bmi2")) {
                (true, _) if has!("avx512vbmi" "avx512vnni") => Isa::Avx512Vbmi,
                (true, _) => Isa::Avx512,
                (_, true) => Isa::Avx2,
                _ => Isa::Sse4,
            }
        };
        #[cfg(target_arch = "aarch64")]
        let isa = Isa::Neon;
        Target { isa, os: if cfg!(target_os = "macos") { Os::MacOs } else { Os::Linux } }
    }

    /// The target that `SYLVITE_TARGET` names, or else the host.
    pub fn from_environment() -> Result<Target> {
        match std::env::var("SYLVITE_TARGET") {
            Ok(name) if !name.is_empty() => name.parse().map_err(|error: Error| error.context("SYLVITE_TARGET")),
            _ => Ok(Target::host()),
        }
    }

    /// Whether this machine can run code for it.
    pub fn runs_here(self) -> bool {
        let host = Target::host();
        self.os == host.os && self.is_x86() == host.is_x86() && self.isa <= host.isa
    }

    /// Whether it is any x86-64.
    pub fn is_x86(self) -> bool {
        self.isa != Isa::Neon
    }

    /// Whether it has AVX-512.
    pub fn has_avx512(self) -> bool {
        matches!(self.isa, Isa::Avx512 | Isa::Avx512Vbmi)
    }

    /// Whether a multiply-add is rounded once.
    pub fn has_fma(self) -> bool {
        self.isa != Isa::Sse4
    }

    /// The size of a vector register.
    pub fn vector_bytes(self) -> usize {
        match self.isa {
            Isa::Sse4 | Isa::Neon => 16,
            Isa::Avx2 => 32,
            Isa::Avx512 | Isa::Avx512Vbmi => 64,
        }
    }

    /// How many values of a type fill a vector register.
    pub fn lanes(self, ty: Type) -> usize {
        self.vector_bytes() / ty.bytes()
    }

    /// Whether one instruction loads or stores only some lanes of this type.
    pub fn has_masked_access(self, ty: Type) -> bool {
        self.has_avx512() || (self.isa == Isa::Avx2 && ty.bytes() >= 4)
    }

    /// Whether one instruction loads lanes of this type from anywhere.
    pub fn has_gather(self, ty: Type) -> bool {
        self.is_x86() && self.isa >= Isa::Avx2 && ty.bytes() >= 4
    }

    /// Whether one instruction stores lanes of this type anywhere.
    pub fn has_scatter(self, ty: Type) -> bool {
        self.has_avx512() && ty.bytes() >= 4
    }

    /// Whether one instruction picks lanes of this type, chosen at run time, from two registers.
    pub fn has_permute(self, ty: Type) -> bool {
        self.isa == Isa::Avx512Vbmi || (self.isa == Isa::Avx512 && ty.bytes() >= 2)
    }
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(name: &str) -> Result<Target> {
        let mut target = Target::host();
        let bases = [("x86-64", Isa::Sse4), ("arm-64", Isa::Neon), ("host", target.isa)];
        let base = bases.into_iter().find_map(|(prefix, isa)| Some((name.strip_prefix(prefix)?, isa)));
        let features;
        (features, target.isa) = base.unwrap_or((name, target.isa));
        for word in features.split('-').filter(|word| !word.is_empty()) {
            let level = match word {
                "linux" | "osx" => {
                    target.os = if word == "osx" { Os::MacOs } else { Os::Linux };
                    continue;
                }
                "sse41" | "avx" | "fma" | "f16c" => Isa::Sse4,
                "avx2" => Isa::Avx2,
                "avx512" | "avx512_skylake" | "avx512_cannonlake" => Isa::Avx512,
                "avx512_zen4" | "avx512_zen5" | "avx512_sapphirerapids" => Isa::Avx512Vbmi,
                _ => {
                    return Err(Error::new(format!("`{word}` in the target `{name}` is not known"))
                        .help("use host, x86-64-linux-sse41, x86-64-linux-avx2, x86-64-linux-avx512 or arm-64-linux"));
                }
            };
            if !target.is_x86() {
                return Err(Error::new(format!("`{word}` in the target `{name}` is for another architecture")));
            }
            target.isa = target.isa.max(level);
        }
        Ok(target)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let os = if self.os == Os::MacOs { "osx" } else { "linux" };
        match self.isa {
            Isa::Sse4 => write!(f, "x86-64-{os}-sse41"),
            Isa::Avx2 => write!(f, "x86-64-{os}-avx2"),
            Isa::Avx512 => write!(f, "x86-64-{os}-avx512_skylake"),
            Isa::Avx512Vbmi => write!(f, "x86-64-{os}-avx512_zen4"),
            Isa::Neon => write!(f, "arm-64-{os}"),
        }
    }
}
