//! What both kinds of run keep on disk.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use cordon_home::{Home, files};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub const FORMAT: u32 = 1;

/// The children of a run that was killed hold its lock until they have ended.
const LOCK_PATIENCE: Duration = Duration::from_secs(4);

/// Outputs may hold secrets, and the home may be a repository.
pub fn runs_folder(home: &Home) -> Result<PathBuf> {
    let folder = home.root.join("runs");
    if !folder.join(".gitignore").exists() {
        home.create()?;
        files::create_private_folder(&folder)?;
        fs::write(folder.join(".gitignore"), "*\n")?;
    }
    Ok(folder)
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    #[derive(serde::Deserialize)]
    struct Versioned {
        format: u32,
    }
    let read = || match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        bytes => {
            let bytes = bytes?;
            let format = serde_json::from_slice::<Versioned>(&bytes)?.format;
            ensure!(format <= FORMAT, "a newer Cordon wrote it\n  run: cordon update");
            Ok(Some(serde_json::from_slice(&bytes)?))
        }
    };
    read().with_context(|| format!("can't read {}", path.display()))
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    files::replace(path, (serde_json::to_string_pretty(value)? + "\n").as_bytes(), 0o600)
}

/// Up to the first line that can't be read, such as one that its writer didn't finish.
pub fn read_lines<T: DeserializeOwned>(path: &Path) -> Result<Vec<T>> {
    let bytes = fs::read(path).with_context(|| format!("can't read {}", path.display()))?;
    Ok(bytes.split(|byte| *byte == b'\n').map_while(|line| serde_json::from_slice(line).ok()).collect())
}

pub fn to_lines<T: Serialize>(all: &[T]) -> Result<String> {
    all.iter().map(|one| Ok(serde_json::to_string(one)? + "\n")).collect()
}

/// Up to `max` bytes of it as text, and whether there was more.
pub fn read_start(path: &Path, max: u64) -> io::Result<(String, bool)> {
    let (file, mut bytes) = (File::open(path)?, Vec::new());
    (&file).take(max).read_to_end(&mut bytes)?;
    Ok((String::from_utf8_lossy(&bytes).into(), file.metadata()?.len() > max))
}

/// None if its run is going on.
pub fn try_lock(folder: &Path) -> Result<Option<File>> {
    let lock = files::open_private(&folder.join(".lock"))?;
    match lock.try_lock() {
        Ok(()) => Ok(Some(lock)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error).context("can't lock the run"),
    }
}

pub fn lock(folder: &Path, name: &str) -> Result<File> {
    let start = Instant::now();
    loop {
        match try_lock(folder)? {
            Some(lock) => return Ok(lock),
            None if start.elapsed() < LOCK_PATIENCE => std::thread::sleep(LOCK_PATIENCE / 80),
            None => bail!("{name} is running\n  wait for its end, or stop it with Ctrl+C"),
        }
    }
}

/// A new, empty file that a child and its parent can both add to.
pub fn create_output(path: &Path) -> Result<File> {
    let _ = fs::remove_file(path);
    let file = File::options().read(true).append(true).create_new(true).open(path);
    file.with_context(|| format!("can't write {}", path.display()))
}

/// The last lines that have any text.
pub fn tail(file: &File, lines: usize) -> String {
    let (length, mut bytes) = (file.metadata().map_or(0, |about| about.len()), vec![0; 4096]);
    let read = file.read_at(&mut bytes, length.saturating_sub(4096)).unwrap_or(0);
    let text = String::from_utf8_lossy(&bytes[..read]);
    let all: Vec<_> = text.split(['\n', '\r']).filter(|line| !line.trim().is_empty()).collect();
    all[all.len().saturating_sub(lines)..].join("\n")
}

/// Puts a program's standard error, if it wrote any, after its output.
pub fn append_errors(mut output: &File, mut errors: &File) -> io::Result<()> {
    if errors.metadata()?.len() > 0 {
        errors.seek(SeekFrom::Start(0))?;
        io::copy(&mut b"\n[stderr]\n".chain(errors), &mut output)?;
    }
    Ok(())
}
