//! Which image shows which tile, cycle and base.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use ngs_core::{cli::usage_error, dna, io::Input, table::Table};
use regex_lite::Regex;
use walkdir::WalkDir;

use crate::tile::{CHANNELS, TileId};

/// The sheet that is looked for beside the images, as PoSTcode names it.
const USUAL_SHEET: &str = "channel_info.csv";
const CYCLE: &str = r"(?i)(?:^|[^a-z])(?:cycle|cyc|round|rnd|c|r)[ _-]?(?<cycle>\d+)";
const TILE: &str = r"(?i)(?:^|[^a-z])(?:tile|fov|site)[ _-]?(?<tile>\d+)";

/// How images are named.
#[derive(Args, Clone, Debug, Default)]
#[command(next_help_heading = "Images")]
pub struct ImageArgs {
    /// How the paths of images end, with {cycle}, {channel} and optionally {tile} and * [default: names
    /// such as tile2_cycle01_A.tif or c01_Cy3.tif]
    #[arg(long, value_name = "PATTERN")]
    pattern: Option<String>,

    /// A table with the columns channel and base; other stains are left out [default: channel_info.csv
    /// beside the images, or else channels named A, C, G and T]
    #[arg(long, value_name = "FILE")]
    channels: Option<PathBuf>,

    /// Take every lit pixel as a cluster, as BING can, in place of finding spots
    #[arg(long)]
    pub pixels: bool,
}

/// The images of one field of view.
pub struct Field {
    pub id: TileId,
    /// Each cycle's number, and its images of A, C, G and T.
    pub cycles: Vec<(u16, Vec<PathBuf>)>,
}

impl ImageArgs {
    /// Whether `path` is named like a TIFF.
    pub fn is_image(path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let name = name.trim_end_matches(".gz");
        !name.starts_with('.') && (name.ends_with(".tif") || name.ends_with(".tiff"))
    }

    /// The images in `folder` and in the folders of its tiles or cycles.
    pub fn images_in(folder: &Path) -> Result<Vec<PathBuf>> {
        let entries = WalkDir::new(folder).max_depth(3).follow_links(true).sort_by_file_name();
        let paths = entries.into_iter().map(|entry| Ok(entry?.into_path())).collect::<Result<Vec<_>>>()?;
        Ok(paths.into_iter().filter(|path| Self::is_image(path)).collect())
    }

    /// Sorts `images` into fields, each with four bases in every cycle.
    pub fn fields(&self, images: &[PathBuf]) -> Result<Vec<Field>> {
        let beside = images[0].ancestors().skip(1).take(2).map(|folder| folder.join(USUAL_SHEET));
        let sheet = self.channels.clone().or_else(|| beside.into_iter().find(|path| path.is_file()));
        let channels = match &sheet {
            Some(sheet) => read_sheet(sheet)?,
            None => ["a", "c", "g", "t"].map(String::from),
        };
        let naming = Naming::new(self.pattern.as_deref(), channels)?;
        let mut found: BTreeMap<u32, BTreeMap<u16, [Option<&PathBuf>; CHANNELS]>> = BTreeMap::new();
        for path in images {
            let Some((tile, cycle, base)) = naming.place(path)? else { continue };
            if let Some(other) = found.entry(tile).or_default().entry(cycle).or_default()[base].replace(path)
            {
                let (path, other) = (path.display(), other.display());
                bail!(
                    "{path} and {other} show the same tile, cycle and base; tell them apart with --pattern"
                );
            }
        }
        let (example, channels) = (images[0].display(), naming.channels.join(", "));
        ensure!(!found.is_empty(), "{example}: no image is of a channel among {channels}; see --channels");
        let field = |(tile, cycles): (u32, BTreeMap<u16, [Option<&PathBuf>; CHANNELS]>)| {
            let beside = cycles.values().flatten().flatten().next().context("a tile has no image")?.display();
            // Some instruments count cycles from 0.
            let added = u16::from(cycles.contains_key(&0));
            let complete = |(&cycle, paths): (&u16, &[Option<&PathBuf>; CHANNELS])| {
                let image = |(path, name): (&Option<&PathBuf>, &String)| {
                    path.cloned().with_context(|| format!("{beside}: cycle {cycle} has no image of {name}"))
                };
                let paths = paths.iter().zip(&naming.channels).map(image).collect::<Result<_>>()?;
                Ok((cycle.saturating_add(added), paths))
            };
            Ok(Field {
                id: TileId { lane: 1, tile },
                cycles: cycles.iter().map(complete).collect::<Result<_>>()?,
            })
        };
        found.into_iter().map(field).collect()
    }
}

struct Naming {
    /// The channels of A, C, G and T, as [`words`] spells them.
    channels: [String; CHANNELS],
    pattern: Option<Regex>,
    cycle: Regex,
    tile: Regex,
}

impl Naming {
    fn new(pattern: Option<&str>, channels: [String; CHANNELS]) -> Result<Self> {
        let compile = |pattern: &str| {
            let refusal = || usage_error("--pattern needs {cycle} and {channel}, once each");
            let text = regex_lite::escape(pattern)
                .replace(r"\*", "[^/]*?")
                .replace(r"\{cycle\}", r"(?<cycle>\d+)")
                .replace(r"\{tile\}", r"(?<tile>\d+)")
                .replace(r"\{channel\}", "(?<channel>[^/]+?)");
            ensure!(pattern.contains("{cycle}") && pattern.contains("{channel}"), refusal());
            Regex::new(&format!(r"(?:^|/){text}(?:\.gz)?$")).map_err(|_| refusal())
        };
        let pattern = pattern.map(compile).transpose()?;
        Ok(Self { channels, pattern, cycle: Regex::new(CYCLE)?, tile: Regex::new(TILE)? })
    }

    /// An image's tile, cycle and base; none if it shows something else.
    fn place(&self, path: &Path) -> Result<Option<(u32, u16, usize)>> {
        let text = path.to_string_lossy();
        let (tile, cycle, bases): (_, _, Vec<usize>) = if let Some(pattern) = &self.pattern {
            let Some(found) = pattern.captures(&text) else { return Ok(None) };
            let is_named = |&base: &usize| words(&found["channel"]).concat() == self.channels[base];
            let number = |name| found.name(name).map(|digits| digits.as_str());
            (number("tile"), number("cycle"), (0..CHANNELS).filter(is_named).collect())
        } else {
            let words = words(text.rsplit('/').next().unwrap_or_default());
            let spans = (0..words.len()).flat_map(|from| (from..words.len()).map(move |to| from..=to));
            let names: Vec<String> = spans.map(|span| words[span].concat()).collect();
            let number = |regex: &Regex| {
                text.rsplit('/').take(3).find_map(|part| Some(regex.captures(part)?.get(1)?.as_str()))
            };
            let bases = (0..CHANNELS).filter(|&base| names.contains(&self.channels[base]));
            (number(&self.tile), number(&self.cycle), bases.collect())
        };
        let Some(&base) = bases.first() else { return Ok(None) };
        ensure!(bases.len() == 1, "{text}: its name fits two channels; say where one is with --pattern");
        let numbers = tile.unwrap_or("1").parse().ok().zip(cycle.and_then(|cycle| cycle.parse().ok()));
        let (tile, cycle) = numbers.with_context(|| format!("{text}: names no cycle; see --pattern"))?;
        Ok(Some((tile, cycle, base)))
    }
}

/// The runs of letters and digits, in lower case.
fn words(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

/// The channels of A, C, G and T, from a row for each channel or, as PoSTcode has it, a column for each.
fn read_sheet(path: &Path) -> Result<[String; CHANNELS]> {
    let is_header = |names: &[String]| {
        let has = |name: &str| names.iter().any(|other| other == name);
        has("ncycles") || (has("channel") && has("base"))
    };
    let mut table = Table::open(Input::open_path(path)?, "the columns channel and base", is_header)?;
    let columns = table.column(&["channel"])?.zip(table.column(&["base"])?);
    let mut pairs = Vec::new();
    while table.advance()? {
        if let Some((channel, base)) = columns {
            pairs.push((words(table.text(channel)?).concat(), table.text(base)?.to_owned()));
        } else {
            for (column, channel) in table.columns().iter().enumerate() {
                pairs.push((channel.clone(), table.text(column)?.to_owned()));
            }
        }
    }
    let mut channels: [String; CHANNELS] = Default::default();
    for (channel, letter) in channels.iter_mut().zip(dna::BASES) {
        let named: Vec<_> =
            pairs.iter().filter(|(_, base)| base.as_bytes().eq_ignore_ascii_case(&[letter])).collect();
        ensure!(named.len() == 1, "{}: has {} channels of {}", table.name(), named.len(), char::from(letter));
        channel.clone_from(&named[0].0);
    }
    Ok(channels)
}
