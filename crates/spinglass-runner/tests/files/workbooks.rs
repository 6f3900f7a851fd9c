use crate::support::*;

const CLEAN: &str = "day,mass,\"kind, roughly\",sold\n2024-02-29,1.25,a,TRUE\n2024-02-29,,b,FALSE\n\
                     2024-02-29,-3,a,TRUE\n2024-02-29,0.1,b,FALSE\n";

#[test]
fn a_sheet_gives_the_table_of_its_csv_whatever_stands_above_it() {
    let clean = read(CLEAN).unwrap();
    for name in ["sales.xlsx", "sales.xls", "sales.ods", "sheets.xlsx:sales"] {
        let dataset = read_fixture(name).unwrap();
        assert_eq!(dataset.fingerprint(), clean.fingerprint(), "{name}");
        assert_eq!(dataset.row_names(), clean.row_names(), "{name}");
        assert_eq!(schema_of(&dataset).column_names(), schema_of(&clean).column_names(), "{name}");
    }
}

#[test]
fn faults_name_the_sheets_or_the_row() {
    assert_refused(read_fixture("sheets.xlsx"), &["`Sales`, `Faulty`", "FILE.xlsx:NAME"]);
    assert_refused(read_fixture("sheets.xlsx:2023"), &["no sheet `2023`"]);
    assert_refused(read_fixture("sheets.xlsx:Faulty"), &["line 4", "`#DIV/0!`"]);
    for name in ["sales.xlsx", "sales.xls"] {
        assert_refused(read(&std::fs::read(fixture(name)).unwrap()[..900]), &["damaged"]);
    }
}

#[test]
fn a_merged_value_stands_for_its_cells_and_a_stray_space_is_nothing() {
    let clean = "region,shop,sales\nnorth,a,1.5\nnorth,b,2.5\nnorth,a,0.5\nsouth,b,4.5\n\
                 south,a,3.5\nnorth,b,2\n";
    let dataset = read_fixture("odd.xlsx:Merged").unwrap();
    assert_eq!(dataset.fingerprint(), read(clean).unwrap().fingerprint());
    assert!(matches!(dataset.notes(), [title] if title.contains("`Sales by shop`")));
}

#[test]
fn a_single_column_is_not_split_at_its_spaces() {
    let dataset = read_fixture("odd.xlsx:Towns").unwrap();
    let names = schema_of(&dataset).column_names();
    assert_eq!(names, ["home town_New York", "home town_San Diego"]);
    assert!(dataset.rows() == 5 && values(&dataset)[2][0].is_nan());
}

#[test]
fn a_heading_that_is_merged_beside_a_row_of_units_stays_in_the_header() {
    let names = schema_of(&read_fixture("odd.xlsx:Units").unwrap()).column_names();
    assert_eq!(names, ["shop_a", "shop_b", "length", "mass"]);
}

#[test]
fn a_sheets_own_numbers_are_not_read_by_the_notation_of_its_text() {
    let clean = read("mass,price\n1.234,1200.5\n2.125,3.25\n,1100\n").unwrap();
    assert_eq!(read_fixture("odd.xlsx:Prices").unwrap().fingerprint(), clean.fingerprint());
    assert_refused(read_fixture("odd.xlsx:Rates"), &["line 3", "`16%`", "beside cells"]);
}
