//! What is known of a pool, and how BAM and VCF headers carry that from tool to tool.
//!
//! ```text
//! @RG  ID:pool1  SM:pool1  pl:16  mb:ann,bob
//! ##pool=<ID=pool1,Ploidy=16,Members="ann,bob">
//! ```

use std::num::NonZeroU32;

use anyhow::{Context, Result, bail, ensure};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use rustc_hash::FxHashMap;

use crate::{align, vcf};

/// What would end a name in either header.
const RESERVED: &AsciiSet =
    &CONTROLS.add(b'%').add(b',').add(b'"').add(b'\\').add(b'<').add(b'>').add(b'=').add(b' ');

/// The reads of one read-group sample.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pool {
    /// `SM`, and the name of its VCF column.
    pub name: String,
    /// The chromosome copies in it: 16 for eight diploids.
    pub ploidy: Option<u32>,
    /// The samples in it; empty if unknown.
    pub members: Vec<String>,
}

impl Pool {
    /// Appends the pool's `@RG` line, whose ID is the pool's name.
    /// Some callers require the sequencing `platform`.
    pub fn add_read_group(&self, header: &mut align::Header, platform: Option<&str>) {
        let (ploidy, members) = (self.ploidy.map(|ploidy| ploidy.to_string()), self.encoded_members());
        let mut fields = vec![("ID", self.name.as_str()), ("SM", &self.name)];
        fields.extend(platform.map(|platform| ("PL", platform)));
        fields.extend(ploidy.as_deref().map(|ploidy| ("pl", ploidy)));
        fields.extend(members.as_deref().map(|members| ("mb", members)));
        header.push_line("@RG", &fields);
    }

    /// One pool for each `SM` of the header, in order of first appearance.
    pub fn from_alignments(header: &align::Header) -> Result<Vec<Self>> {
        let (mut pools, mut sample_of_group) = (PoolList::default(), FxHashMap::default());
        for line in header.lines("@RG") {
            let Some((group, name)) = line.get("ID").zip(line.get("SM")) else { continue };
            let first = *sample_of_group.entry(group).or_insert(name);
            ensure!(first == name, "read group '{group}' is of both '{first}' and '{name}'");
            // Lower-case fields are anyone's, and `pl:illumina` is a common slip.
            let ploidy = line.get("pl").filter(|value| !value.starts_with(char::is_alphabetic));
            pools.add(Self::from_fields(name.to_owned(), ploidy, ploidy.and(line.get("mb")))?)?;
        }
        Ok(pools.into_pools())
    }

    /// Appends the pool's `##pool` line.
    pub fn add_to_variants(&self, header: &mut vcf::Header) {
        let ploidy = self.ploidy.map(|ploidy| format!(",Ploidy={ploidy}")).unwrap_or_default();
        let members = self.encoded_members().map(|names| format!(",Members=\"{names}\"")).unwrap_or_default();
        header.push(&format!("##pool=<ID={}{ploidy}{members}>", utf8_percent_encode(&self.name, RESERVED)));
    }

    /// The pools of the header's `##pool` lines.
    pub fn from_variants(header: &vcf::Header) -> Result<Vec<Self>> {
        let parse = |line| {
            let field = |key| vcf::structured_field(line, key);
            let name = decode(field("ID").context("a ##pool line has no ID")?);
            Self::from_fields(name, field("Ploidy"), field("Members"))
        };
        header.values("pool").map(parse).collect()
    }

    fn from_fields(name: String, ploidy: Option<&str>, members: Option<&str>) -> Result<Self> {
        let ploidy = ploidy.map(|text| text.parse().map(NonZeroU32::get)).transpose();
        let ploidy = ploidy.with_context(|| format!("bad ploidy of pool '{name}'"))?;
        let members = members.map_or_else(Vec::new, |members| members.split(',').map(decode).collect());
        Ok(Self { name, ploidy, members })
    }

    fn encoded_members(&self) -> Option<String> {
        let names: Vec<_> =
            self.members.iter().map(|name| utf8_percent_encode(name, RESERVED).to_string()).collect();
        (!names.is_empty()).then(|| names.join(","))
    }
}

/// Pools in order of first appearance, each once however many read groups or files declare it.
#[derive(Default)]
pub struct PoolList {
    pools: Vec<Pool>,
    indexes: FxHashMap<String, usize>,
}

impl PoolList {
    /// Returns the pool's index. Fails if it contradicts an earlier one of its name.
    pub fn add(&mut self, pool: Pool) -> Result<usize> {
        let index = *self.indexes.entry(pool.name.clone()).or_insert(self.pools.len());
        match self.pools.get_mut(index) {
            None => self.pools.push(pool),
            Some(known) if known.ploidy.is_none() => *known = pool,
            Some(known) if pool.ploidy.is_none() || *known == pool => {}
            Some(_) => bail!("pool '{}' was declared before with another ploidy or other members", pool.name),
        }
        Ok(index)
    }

    /// The pools, by index.
    pub fn into_pools(self) -> Vec<Pool> {
        self.pools
    }
}

/// `name` as the stem of a file that stays inside its folder. Different names give different stems.
pub fn file_stem(name: &str) -> String {
    let is_safe =
        |(index, c): (usize, char)| c.is_alphanumeric() || c == '_' || (index > 0 && "-.+".contains(c));
    let spell = |(index, c): (usize, char)| match is_safe((index, c)) {
        true => c.to_string(),
        false => c.to_string().bytes().map(percent_encoding::percent_encode_byte).collect(),
    };
    name.chars().enumerate().map(spell).collect()
}

fn decode(name: &str) -> String {
    percent_decode_str(name).decode_utf8_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn awkward_names_survive_both_headers() {
        let members = ["Zoë, \"B\"", "<50%>", "x=y"].map(String::from).into();
        let pools = [
            Pool { name: "a, b".to_owned(), ploidy: Some(6), members },
            Pool { name: "bare".to_owned(), ..Pool::default() },
        ];
        let (mut alignments, mut variants) = (align::Header::default(), vcf::Header::default());
        for pool in &pools {
            pool.add_read_group(&mut alignments, None);
            pool.add_to_variants(&mut variants);
        }
        assert_eq!(Pool::from_alignments(&alignments).unwrap(), pools);
        assert_eq!(Pool::from_variants(&variants).unwrap(), pools);
    }

    #[test]
    fn read_groups_may_repeat_but_not_contradict_each_other() {
        let pools = |second: &str| {
            let header = align::Header::parse(&format!("@RG\tID:1\tSM:a\tpl:4\n@RG\t{second}\n")).unwrap();
            Pool::from_alignments(&header).map_err(|error| error.to_string())
        };
        for second in ["ID:1\tSM:a\tpl:4", "ID:2\tSM:a", "ID:2\tSM:a\tpl:illumina"] {
            assert_eq!(pools(second), Ok(vec![Pool { name: "a".into(), ploidy: Some(4), members: vec![] }]));
        }
        for (second, cause) in [
            ("ID:1\tSM:b", "is of both 'a' and 'b'"),
            ("ID:2\tSM:a\tpl:6", "another ploidy"),
            ("ID:2\tSM:b\tpl:0", "bad ploidy"),
        ] {
            assert!(pools(second).unwrap_err().contains(cause), "{second}");
        }
    }
}
