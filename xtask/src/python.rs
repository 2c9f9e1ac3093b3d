//! Lints all Python, and installs and tests the package in a virtual environment of its own.

use crate::{Outcome, command, root, run};
use std::path::Path;
use std::{env, fs};

const REQUIREMENTS: &str = "python/requirements-dev.txt";

/// How to get what the checks need.
const INSTALL: &str = "install Python 3.10 or later with its venv module (apt install python3 python3-venv), \
                       and let pip reach a package index";

pub fn check() -> Outcome {
    let environment = root().join("target/venv");
    if let Err(cause) = prepare(&environment) {
        if env::var("CI").is_ok_and(|value| value == "true") {
            return Err(format!("the Python suite cannot run: {cause}\nhelp: {INSTALL}"));
        }
        eprintln!("skipped: the Python suite (ruff, mypy, pytest): {cause}\nhelp: {INSTALL}");
        return Ok(());
    }
    let programs = environment.join("bin");
    let search = env::var_os("PATH").unwrap_or_default();
    let search = env::join_paths([programs.clone()].into_iter().chain(env::split_paths(&search)));
    let search = search.map_err(|error| error.to_string())?;
    let python = |module: &str| {
        run(command(programs.join("python"), &format!("-m {module}"))
            .env("PATH", &search)
            .env_remove("PYTHONPATH")
            // The wheel is built as a user's is, but for the time that optimizing and compressing take.
            .env("MATURIN_PEP517_ARGS", "--profile dev --compression-method stored"))
    };
    let install = "pip install --quiet --disable-pip-version-check --no-build-isolation --no-index --force-reinstall .";
    ["ruff check", "ruff format --check", "mypy", install, "pytest --quiet"].into_iter().try_for_each(python)
}

/// Makes the virtual environment, unless it already has the requirements.
fn prepare(environment: &Path) -> Outcome {
    let wanted = fs::read(root().join(REQUIREMENTS)).map_err(|error| format!("{REQUIREMENTS}: {error}"))?;
    let (python, installed) = (environment.join("bin/python"), environment.join("installed.txt"));
    if python.exists() && fs::read(&installed).is_ok_and(|held| held == wanted) {
        return Ok(());
    }
    run(command("python3", "-c").arg("import sys; sys.exit(sys.version_info < (3, 10))"))?;
    run(command("python3", "-m venv --clear").arg(environment))?;
    run(command(python, "-m pip install --quiet --disable-pip-version-check --requirement").arg(REQUIREMENTS))?;
    fs::write(installed, wanted).map_err(|error| error.to_string())
}
