//! What a compilation writes besides its output: split debug information, and the files of `-save-temps`.

use crate::arguments::{Goal, Input, Invocation};
use anyhow::{Context, Result, ensure};
use driver::files::{self, Scratch};
use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(Default)]
pub struct SideFiles {
    pub split_dwarf: Option<Split>,
    /// How debug information is compressed, by `objcopy`'s name for it.
    pub compression: Option<&'static str>,
    temporaries: Option<Folder>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Split {
    OwnFile,
    /// The sections stay in the object, and the linker leaves them out.
    InObject,
}

#[derive(Clone, Copy)]
enum Folder {
    Working,
    OfOutput,
}

impl SideFiles {
    /// Returns whether the flag asks for one.
    pub fn act_on(&mut self, flag: &str) -> bool {
        match flag {
            "-gsplit-dwarf" | "-gsplit-dwarf=split" => self.split_dwarf = Some(Split::OwnFile),
            "-gsplit-dwarf=single" => self.split_dwarf = Some(Split::InObject),
            "-gno-split-dwarf" => self.split_dwarf = None,
            _ => match flag.trim_start_matches('-') {
                "save-temps" | "save-temps=cwd" => self.temporaries = Some(Folder::Working),
                "save-temps=obj" => self.temporaries = Some(Folder::OfOutput),
                _ => return false,
            },
        }
        true
    }
}

impl Invocation {
    /// Where the debugger will find an input's `.dwo` sections. GNU `objcopy` cannot move those of Hexagon.
    pub fn split_dwarf_file(&self, input: &Input) -> Option<(Split, PathBuf)> {
        let split = self.side_files.split_dwarf.filter(|_| self.options.debug_info)?;
        let output = self.output.clone().filter(|output| output != Path::new("-"));
        let is_discarded = output.as_deref() == Some(Path::new("/dev/null"));
        match self.goal {
            _ if is_discarded => None,
            Goal::Program if self.is_for_hexagon => None,
            Goal::Program => {
                let program = output.unwrap_or_else(|| "a".into()).into_os_string();
                Some((Split::OwnFile, [program, input.renamed("dwo").into()].join("-".as_ref()).into()))
            }
            _ => {
                let object = output.unwrap_or_else(|| input.renamed("o"));
                Some(match split == Split::InObject || self.is_for_hexagon {
                    true => (Split::InObject, object),
                    false => (Split::OwnFile, object.with_extension("dwo")),
                })
            }
        }
    }

    /// Where `-save-temps` keeps this stage of an input. It replaces no input.
    pub fn temporary(&self, input: &Input, extension: &str) -> Option<PathBuf> {
        let folder = match self.side_files.temporaries? {
            Folder::OfOutput => self.output.as_deref().and_then(Path::parent),
            Folder::Working => None,
        };
        let path = folder.unwrap_or("".as_ref()).join(input.renamed(extension));
        let is_free = self.inputs().all(|input| files::keep_apart(&input.path, &path).is_ok());
        (is_free && input.path != Path::new("-")).then_some(path)
    }

    /// Compresses an object's debug information, and moves the split part to its file.
    pub fn finish_object(&self, input: &Input, mut object: Vec<u8>, is_split: bool) -> Result<Vec<u8>> {
        let compression = self.side_files.compression.filter(|_| !self.is_for_hexagon);
        if let Some(method) = compression {
            object = self.objcopy(&object, &format!("--compress-debug-sections={method}"))?;
        }
        if let Some((Split::OwnFile, path)) = self.split_dwarf_file(input).filter(|_| is_split) {
            files::write(&path, &self.objcopy(&object, "--extract-dwo")?)?;
            object = self.objcopy(&object, "--strip-dwo")?;
        }
        if let Some(path) = self.temporary(input, "o").filter(|_| self.goal == Goal::Program) {
            files::write(&path, &object)?;
        }
        Ok(object)
    }

    fn objcopy(&self, object: &[u8], action: &str) -> Result<Vec<u8>> {
        let program = match self.target().and_then(|triple| triple.split('-').next()) {
            Some(arch) if arch != std::env::consts::ARCH => format!("{arch}-linux-gnu-objcopy"),
            _ => "objcopy".to_owned(),
        };
        let (from, to) = (Scratch::new(object)?, Scratch::new(&[])?);
        let status = Command::new(&program).arg(action).args([from.path(), to.path()]).status();
        ensure!(status.with_context(|| format!("cannot run `{program}`"))?.success(), "`{program} {action}` failed");
        files::read(&to.path())
    }
}
