//! Sample sheets.

#![no_main]

use std::io::Cursor;

use ngs_core::{io::Input, sheet::Sheet};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Ok(mut sheet) = Sheet::read(Input::from_reader("in", Cursor::new(data.to_vec()))) else { return };
    assert!(sheet.pools().len() <= sheet.rows.len());
    sheet.deal_into_pools(2);
    assert!(sheet.pools().iter().all(|pool| (1..=2).contains(&pool.members.len())));
});
