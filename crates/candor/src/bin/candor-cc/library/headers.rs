//! Which files are system headers. The preprocessor's line markers say so, but they take a second run of clang, which
//! costs a small file a fifth of its time. So the run that makes the IR also reports what includes what.

use super::{SourceFile, lines, number, tidy, unescape};
use crate::arguments::Invocation;
use anyhow::Result;
use driver::Clang;
use driver::files::{self, Scratch};
use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// The first clang that lists the system headers which the user's files include.
const LISTS_SYSTEM_HEADERS: u32 = 16;

/// Files, under each name that the IR may have for them.
pub struct Headers(HashSet<PathBuf>);

impl Headers {
    /// Each `OLD=NEW` of `prefix_maps` renames files in the IR.
    fn new(paths: impl Iterator<Item = PathBuf>, prefix_maps: &[(&str, &str)]) -> Headers {
        let mut names = HashSet::new();
        for path in paths {
            let renamed = |&(old, new): &(&str, &str)| Some(tidy(&Path::new(new).join(path.strip_prefix(old).ok()?)));
            names.extend(prefix_maps.iter().filter_map(renamed).chain([tidy(&path)]));
        }
        Headers(names)
    }

    /// The system headers, from lines such as `# 1 "/usr/include/stdio.h" 1 3 4`.
    pub fn marked_as_system(preprocessed: &[u8], prefix_maps: &[(&str, &str)]) -> Headers {
        let markers = lines(preprocessed).filter_map(|line| line.strip_prefix(b"# 1 \""));
        let paths = markers.filter_map(|marker| {
            let end = marker.iter().rposition(|&byte| byte == b'"')?;
            marker[end..].starts_with(b"\" 1 3").then(|| unescape(&marker[..end], 3, 8))
        });
        Headers::new(paths, prefix_maps)
    }

    /// clang gives an absolute path as two parts, and a relative one with the working directory beside it.
    pub fn contains(&self, file: &SourceFile) -> bool {
        self.0.contains(&file.name) || self.0.contains(&file.path())
    }
}

/// Where clang writes the graph of includes, and the system headers that the user's files include.
pub struct IncludeReport {
    graph: Scratch,
    direct: Scratch,
}

impl IncludeReport {
    /// `None` if it would miss headers that are included by a flag, would disturb `-H`, or might not fit.
    pub fn new(clang: &Clang, invocation: &Invocation) -> Result<Option<IncludeReport>> {
        let has_other_includes = invocation.has("-include* -imacros* -H -Wp,-H -Wp,-include*");
        if clang.major_version < LISTS_SYSTEM_HEADERS || has_other_includes || Scratch::is_limited() {
            return Ok(None);
        }
        Ok(Some(IncludeReport { graph: Scratch::new(&[])?, direct: Scratch::new(&[])? }))
    }

    pub fn flags(&self) -> impl Iterator<Item = OsString> {
        let named = [("-dependency-dot", &self.graph), ("-header-include-file", &self.direct)];
        let named = named.into_iter().flat_map(|(flag, file)| [flag.into(), file.path().into_os_string()]);
        let form = ["-header-include-format=json", "-header-include-filtering=only-direct-system"].map(OsString::from);
        named.chain(form).flat_map(|word| ["-Xclang".into(), word])
    }

    /// The system headers, if that is settled for each of `wanted`. It is not for a name that `#line` gives, a file of
    /// a precompiled header or a module, or one that both the user and the system include as their own.
    pub fn system_headers(&self, wanted: &[&SourceFile], prefix_maps: &[(&str, &str)]) -> Option<Headers> {
        let graph = Graph::parse(&files::read(&self.graph.path()).ok()?)?;
        let direct: serde_json::Value = serde_json::from_slice(&files::read(&self.direct.path()).ok()?).ok()?;
        let node = |name: &serde_json::Value| graph.nodes.get(Path::new(name.as_str()?.trim_start_matches('/')));
        let direct: HashSet<u32> =
            direct["includes"].as_array()?.iter().map(|it| node(it).copied()).collect::<Option<_>>()?;

        let (mut system, mut pending) = (direct.clone(), Vec::from_iter(direct.iter().copied()));
        while let Some(header) = pending.pop() {
            pending.extend(graph.includes.get(&header).into_iter().flatten().filter(|&&next| system.insert(next)));
        }
        let mut included_by_user = graph.includes.iter().filter(|it| !system.contains(it.0)).flat_map(|it| it.1);
        let is_shared = included_by_user.any(|header| system.contains(header) && !direct.contains(header));

        let headers = |is_picked: &dyn Fn(&u32) -> bool| {
            let names = graph.nodes.iter().filter(|node| is_picked(node.1)).map(|node| node.0);
            Headers::new(names.flat_map(|name| [name.clone(), Path::new("/").join(name)]), prefix_maps)
        };
        let all = headers(&|_| true);
        (!is_shared && wanted.iter().all(|file| all.contains(file))).then(|| headers(&|node| system.contains(node)))
    }
}

#[derive(Default)]
struct Graph {
    /// clang leaves out the `/` that a name starts with.
    nodes: HashMap<PathBuf, u32>,
    includes: HashMap<u32, Vec<u32>>,
}

impl Graph {
    /// From lines such as `header_1 [ shape="box", label="a.h"];` and `header_0 -> header_1;`. `None` if two files have
    /// one name.
    fn parse(dot: &[u8]) -> Option<Graph> {
        let mut graph = Graph::default();
        for (node, rest) in lines(dot).filter_map(|line| number(line.strip_prefix(b"  header_")?)) {
            if let Some(target) = rest.strip_prefix(b" -> header_") {
                graph.includes.entry(node).or_default().push(number(target)?.0);
                continue;
            }
            let label = rest.strip_prefix(b" [ shape=\"box\", label=\"")?.strip_suffix(b"\"];\n")?;
            graph.nodes.insert(unescape(label, 3, 8), node).is_none().then_some(())?;
        }
        Some(graph)
    }
}
