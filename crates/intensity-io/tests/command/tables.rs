//! Tables of spots and of flowgrams, as people save them.

use crate::Folder;

impl Folder {
    fn view_of(&self, table: impl AsRef<[u8]>) -> String {
        self.write("table", table);
        self.run("io read table | io view")
    }

    fn refuses_table(&self, table: &str, words: &str) {
        self.write("table", table);
        self.refuses("io read table", words);
    }
}

#[test]
fn tables_of_any_shape_read_alike() {
    let folder = Folder::new("");
    let read = |table: &str| folder.view_of(table);
    let wide = read("spot,c1_A,c1_C,c1_G,c1_T,c2_A,c2_C,c2_G,c2_T\ns,1.5,2,3,4,5,6,7,8\n");
    assert!(wide.ends_with("\ts\t1.5\t2\t3\t4\t5\t6\t7\t8\n"), "{wide}");
    assert_eq!(
        read("\u{feff}Plate 3\r\nRound;T;G;C;A;Spot ID;note\r\n2;8;7;6;5;s;\r\n\r\n1;4;3;2;1,5;s;é\r\n"),
        wide
    );
    let values = [1.5, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0].into_iter().enumerate();
    let rows: String =
        values.map(|(at, value)| format!("s\t{}\t{}\t{value}\n", at / 4, &"acgt"[at % 4..][..1])).collect();
    assert_eq!(read(&format!("spot\tcycle\tchannel\tintensity\n{rows}")), wide);
    folder.refuses(r"printf 'spot,cycle,A,C,G,T\ns,1,1,2,3,4\ns,1,1,2,3,4\n' | io read", "line 3");
    folder.refuses(r"printf 'spot;cycle;A;C;G;T\ns;1;1.400;2,5;3;4\n' | io read", "'1.400' is ambiguous");
    assert!(read("spot,cycle,A,C,G,T\nr,1,1,2,3,4\ns,1,nan,2,3,4\n").ends_with("s\t0\t0\t0\t0\n"));
    folder.refuses(r"printf 'spot,cycle,A,C,G\ns,1,1,2,3\n' | io read", "no column T");
}

#[test]
fn a_point_before_three_digits_is_decimal_only_where_the_table_shows_that() {
    let folder = Folder::new("");
    let table = |separator: &str, row: &str| format!("A1 C1 G1 T1\n{row}\n").replace(' ', separator);
    for (separator, row) in [(",", "1.400 2 3 4"), (";", "1.400 2 3 0.5"), ("\t", "1.400 2.000 3.000 4.000")]
    {
        assert!(folder.view_of(table(separator, row)).contains("\t1.4\t2\t3\t"), "{row}");
    }
    assert!(folder.view_of(table(";", "1.400,0 2 3 4")).ends_with("\t1400\t2\t3\t4\n"));
    for (separator, row) in [(";", "1.400 2 3 4"), (";", "1 2 3 -12.345"), ("\t", "1.400 2 3 4")] {
        folder.refuses_table(&table(separator, row), "is ambiguous");
    }
    folder.refuses_table("x;y;A1;C1;G1;T1\n1.200;5;1;2;3;4\n", "line 2: '1.200' is ambiguous");
}

#[test]
fn a_last_row_that_is_cut_off_or_sums_up_the_others_is_no_spot() {
    let (folder, table) = (Folder::new(""), "spot,A1,C1,G1,T1\na,1,2,3,4\n");
    folder.refuses_table(&format!("{table}b,1,2"), "line 3: cut off");
    folder.refuses_table(&format!("{table}Total,1,2,3,4\n"), "line 3: the last row sums up");
    assert_eq!(folder.view_of(format!("{table}b,1\ntotal,1,2,3,4\nc,1,2\n")).lines().count(), 5);
}

#[test]
fn flowgram_tables_read_alike_however_they_were_saved() {
    let folder = Folder::new("");
    let clean = "name\tkey\tfirst_flow\tlast_flow\tshared\t1T\t2A\t3C\n'=r\tT\t2\t3\t0\t1.01\t0.00\t2.50\n";
    let saved = "2 A;Shared;note;3 C;1 T;Last Flow;First Flow;Key;Name;\r\n-0,02;0;x;2,5;1,01;3;2;t;=r;\r\n";
    let titled = format!("{}\n{saved}", "A long title ".repeat(40));
    let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for table in [clean.as_bytes(), saved.as_bytes(), titled.as_bytes(), &utf16] {
        assert_eq!(folder.view_of(table), clean);
    }
    for (from, to, words) in [
        ("2.50", "700", "line 2: a flow is not from 0 to 655"),
        ("\t3\t0", "\t4\t0", "line 2: the clip points"),
        ("\tT\t", "\tX\t", "line 2: the key"),
        ("3C", "4C", "the flows are not named"),
        ("\t3\t0\t1.01\t0.00\t2.50\n", "\t2\t0\t1.01\t0.00", "line 2: cut off"),
    ] {
        folder.refuses_table(&clean.replace(from, to), words);
    }
}

#[test]
fn names_are_never_formulas_and_come_back_as_they_were() {
    let folder = Folder::new("");
    let view = folder.view_of("run,spot,A1,C1,G1,T1\n-a<b>:1:c,=1+1,1,2,3,4\n");
    assert!(view.ends_with("\t'-a_b_:1:c\t'=1+1\t1\t2\t3\t4\n"), "{view}");
    assert_eq!(folder.view_of(&view), view);
}
