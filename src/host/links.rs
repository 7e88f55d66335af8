//! Resolves a host path, noting each link on the way so that the sandbox can have it too.

use std::fs;
use std::path::{Component, Path, PathBuf};

pub struct Resolved {
    pub real: PathBuf,
    /// Each link's own real path, and its target as written.
    pub links: Vec<(PathBuf, PathBuf)>,
}

pub fn resolve(path: &Path) -> Option<Resolved> {
    const MOST_LINKS: usize = 40;
    let mut resolved = Resolved { real: PathBuf::new(), links: Vec::new() };
    let mut ahead = std::path::absolute(path).ok()?;
    loop {
        let mut parts = ahead.components();
        let (next, mut rest) = (parts.next(), parts.as_path().to_owned());
        match next {
            None => return Some(resolved),
            Some(Component::ParentDir) => drop(resolved.real.pop()),
            Some(Component::CurDir) => {}
            Some(part) => {
                resolved.real.push(part);
                if fs::symlink_metadata(&resolved.real).ok()?.is_symlink() {
                    let target = fs::read_link(&resolved.real)
                        .ok()
                        .filter(|_| resolved.links.len() < MOST_LINKS)?;
                    rest = target.join(rest);
                    resolved.links.push((resolved.real.clone(), target));
                    resolved.real.pop();
                }
            }
        }
        ahead = rest;
    }
}
