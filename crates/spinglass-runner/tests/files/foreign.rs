use crate::support::*;

#[test]
fn other_formats_are_named_with_a_way_to_convert_them() {
    let variants = "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n1\t10\t.\tA\tC\t9\tPASS\t.\n";
    let arff = "% Weather\n\n@RELATION w\n\n@attribute a numeric\n@data\n1\n2\n";
    let files: [(Vec<u8>, _); 6] = [
        (format!("##fileformat=VCFv4.2\n{variants}").into(), ["VCF", "plink2"]),
        (variants.into(), ["VCF", "plink2"]),
        (arff.into(), ["ARFF", "loadarff"]),
        (b"\x89HDF\r\n\x1a\n\0\0".into(), ["HDF5", "h5py"]),
        (b"MATLAB 5.0 MAT-file, Platform: posix".into(), ["MATLAB", "loadmat"]),
        (b"MATLAB 7.3 MAT-file, Platform: GLNXA64".into(), ["MATLAB", "h5py"]),
    ];
    for (content, phrases) in files {
        assert_refused(read(gzip(&content)), &phrases);
        assert_refused(read(content), &phrases);
    }
}

#[test]
fn a_header_that_looks_like_a_signature_is_a_header() {
    for header in ["PAR1,PAR2", "PAR1\tPAR2", "MATLAB,R", "@relation,x"] {
        let rows = "\n1.5,2\n0.5,7\n".replace(',', if header.contains('\t') { "\t" } else { "," });
        assert_eq!(read(format!("{header}{rows}")).unwrap().rows(), 2, "{header}");
    }
}

#[test]
fn json_is_named_and_a_header_in_brackets_is_not_taken_for_it() {
    let long = format!("[\n{}]", " {\"a\": 1, \"b\": 2},\n".repeat(500));
    for json in ["{\"a\":1,\"b\":\"x\"}\n{\"a\":2,\"b\":null}\n", "[[1, NaN], [3, 4]]", &long] {
        assert_refused(read(json), &["it is JSON", "read_json"]);
    }
    assert_eq!(read("[mm],[kg]\n1.5,2\n2.5,7\n").unwrap().columns(), 2);
}
