//! A container's compression header: what its records store, and how (specification, section 8.4).

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{
    cursor::{Cursor, Decoded, check},
    encoding::{ArrayEncoding, Description, Encoding, Slots, describe},
};
use crate::{
    align::{Tag, read::WantedTags},
    dna,
};

/// A tag with its BAM type.
pub(super) type TypedTag = [u8; 3];

/// Not a real tag: htslib's note of whether a record lacked MD and NM.
pub(super) const ABSENT_TAGS: TypedTag = *b"cFC";

/// The encoding of each field. [`Series::set`] has the specification's names for them.
#[derive(Default)]
pub(super) struct Series {
    pub flags: Encoding,
    pub cram_flags: Encoding,
    pub contig: Encoding,
    pub read_length: Encoding,
    pub position: Encoding,
    pub read_group: Encoding,
    pub name: ArrayEncoding,
    pub mate_flags: Encoding,
    pub mate_contig: Encoding,
    pub mate_position: Encoding,
    pub template_length: Encoding,
    pub records_to_mate: Encoding,
    pub tag_list: Encoding,
    pub features: Encoding,
    pub feature_code: Encoding,
    pub feature_step: Encoding,
    pub deletion: Encoding,
    pub bases: ArrayEncoding,
    pub qualities: ArrayEncoding,
    pub substitution: Encoding,
    pub insertion: ArrayEncoding,
    pub skip: Encoding,
    pub pad: Encoding,
    pub hard_clip: Encoding,
    pub soft_clip: ArrayEncoding,
    pub mapq: Encoding,
    pub base: Encoding,
    pub quality: Encoding,
}

impl Series {
    fn set(&mut self, key: [u8; 2], description: Description<'_>, slots: &mut Slots) -> Decoded<()> {
        let mut array = |series: &mut _| ArrayEncoding::new(description, slots).map(|new| *series = new);
        let series = match &key {
            b"RN" => return array(&mut self.name),
            b"BB" => return array(&mut self.bases),
            b"QQ" => return array(&mut self.qualities),
            b"IN" => return array(&mut self.insertion),
            b"SC" => return array(&mut self.soft_clip),
            b"BF" => &mut self.flags,
            b"CF" => &mut self.cram_flags,
            b"RI" => &mut self.contig,
            b"RL" => &mut self.read_length,
            b"AP" => &mut self.position,
            b"RG" => &mut self.read_group,
            b"MF" => &mut self.mate_flags,
            b"NS" => &mut self.mate_contig,
            b"NP" => &mut self.mate_position,
            b"TS" => &mut self.template_length,
            b"NF" => &mut self.records_to_mate,
            b"TL" => &mut self.tag_list,
            b"FN" => &mut self.features,
            b"FC" => &mut self.feature_code,
            b"FP" => &mut self.feature_step,
            b"DL" => &mut self.deletion,
            b"BS" => &mut self.substitution,
            b"RS" => &mut self.skip,
            b"PD" => &mut self.pad,
            b"HC" => &mut self.hard_clip,
            b"MQ" => &mut self.mapq,
            b"BA" => &mut self.base,
            b"QS" => &mut self.quality,
            _ => return Ok(()),
        };
        Encoding::new(description, slots).map(|new| *series = new)
    }
}

/// The tags of some of the records.
pub(super) struct TagList {
    /// Those that must be read, each with its index in [`Scheme::tag_encodings`].
    pub tags: Vec<(TypedTag, usize)>,
    /// Whether MD, and NM, is wanted and is left for the reader to work out.
    pub derives: [bool; 2],
}

pub(super) struct Scheme {
    pub has_names: bool,
    pub has_position_steps: bool,
    pub needs_reference: bool,
    /// By the code of the reference's base, the base that each substitution code means.
    pub substitutions: [[u8; 4]; 5],
    pub series: Series,
    pub tag_lists: Vec<TagList>,
    pub tag_encodings: Vec<ArrayEncoding>,
    /// The ID of the block in each slot; none if it holds only unwanted tags.
    pub blocks: Vec<Option<i32>>,
}

impl Scheme {
    pub fn parse(mut bytes: Cursor<'_>, wanted: WantedTags) -> Decoded<Self> {
        let mut scheme = Self {
            has_names: true,
            has_position_steps: true,
            needs_reference: true,
            substitutions: [[b'N'; 4]; 5],
            series: Series::default(),
            tag_lists: Vec::new(),
            tag_encodings: Vec::new(),
            blocks: Vec::new(),
        };
        let (mut map, mut dictionary) = (bytes.section()?, Cursor::default());
        for _ in 0..map.count()? {
            match &map.array()? {
                b"RN" => scheme.has_names = map.byte()? != 0,
                b"AP" => scheme.has_position_steps = map.byte()? != 0,
                b"RR" => scheme.needs_reference = map.byte()? != 0,
                b"SM" => scheme.substitutions = substitutions(map.array()?),
                b"TD" => dictionary = map.section()?,
                _ => map.byte().map(drop)?,
            }
        }
        let (mut map, mut slots) = (bytes.section()?, Slots::default());
        for _ in 0..map.count()? {
            scheme.series.set(map.array()?, describe(&mut map)?, &mut slots)?;
        }
        let (mut map, mut tags) = (bytes.section()?, Vec::new());
        for _ in 0..map.count()? {
            let ([_, tag @ ..], before) = (map.itf8()?.to_be_bytes(), slots.mentions.len());
            scheme.tag_encodings.push(ArrayEncoding::new(describe(&mut map)?, &mut slots)?);
            tags.push((tag, before..slots.mentions.len()));
        }
        let encodings = scheme.skip_unwanted(&tags, &slots, wanted);
        while !dictionary.0.is_empty() {
            scheme.tag_lists.push(TagList::new(dictionary.until(0)?, &encodings, wanted)?);
        }
        Ok(scheme)
    }

    /// Lists the blocks to unpack, and returns each tag's encoding, or none if it can be skipped: that is
    /// an unwanted tag that shares no block with another series.
    fn skip_unwanted(
        &mut self,
        tags: &[(TypedTag, Range<usize>)],
        slots: &Slots,
        wanted: WantedTags,
    ) -> FxHashMap<TypedTag, Option<usize>> {
        self.blocks = slots.ids.iter().copied().map(Some).collect();
        let mut users = vec![0; slots.ids.len()];
        slots.mentions.iter().flatten().for_each(|&slot| users[slot] += 1);
        let mut encodings = FxHashMap::default();
        for (index, (tag, mentions)) in tags.iter().enumerate() {
            let own = &slots.mentions[mentions.clone()];
            let uses = |slot: usize| own.iter().filter(|&&other| other == Some(slot)).count();
            let is_apart = own.iter().all(|slot| slot.is_some_and(|slot| uses(slot) == users[slot]));
            let is_skipped = is_apart && *tag != ABSENT_TAGS && !wanted.contains([tag[0], tag[1]]);
            if is_skipped {
                own.iter().flatten().for_each(|&slot| self.blocks[slot] = None);
            }
            encodings.insert(*tag, (!is_skipped).then_some(index));
        }
        encodings
    }
}

impl TagList {
    fn new(line: &[u8], encodings: &FxHashMap<TypedTag, Option<usize>>, wanted: WantedTags) -> Decoded<Self> {
        let ((listed, rest), mut tags) = (line.as_chunks::<3>(), Vec::new());
        check(rest.is_empty(), "a list of tags is malformed")?;
        for tag in listed {
            tags.extend(encodings.get(tag).ok_or("a tag has no encoding")?.map(|index| (*tag, index)));
        }
        let derives = |tag: Tag| wanted.contains(tag) && !listed.iter().any(|other| other[..2] == tag);
        Ok(Self { tags, derives: [*b"MD", *b"NM"].map(derives) })
    }
}

/// Each byte holds the codes of the four bases other than its own, in the order ACGTN.
fn substitutions(codes: [u8; 5]) -> [[u8; 4]; 5] {
    std::array::from_fn(|reference| {
        let mut bases = [b'N'; 4];
        for (other, shift) in (0..5).filter(|&other| other != reference as u8).zip([6, 4, 2, 0]) {
            bases[usize::from(codes[reference] >> shift & 3)] = dna::letter(other);
        }
        bases
    })
}
