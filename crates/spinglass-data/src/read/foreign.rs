//! Formats that we know and do not read, each with a way to convert it.

use anyhow::{Result, bail};
use serde::de::IgnoredAny;

const VCF: &str = "write a row of genotypes for each person with `plink2 --vcf FILE --export A`";
const PLINK: &str =
    "write a row of genotypes for each person with `plink2 --bfile NAME --export A`";
const ARFF: &str = "in Python, save `pandas.DataFrame(scipy.io.arff.loadarff(FILE)[0])` as CSV";
const JSON: &str =
    "save `pandas.read_json(FILE)` as Parquet, with `lines=True` for a record on each line";
const HDF5: &str = "in Python, use `numpy.save(\"data.npy\", h5py.File(FILE)[NAME])`";
const MATLAB: &str = "in MATLAB, use `writematrix(X, \"data.csv\")`, or in Python, \
                      `numpy.save(\"data.npy\", scipy.io.loadmat(FILE)[NAME])`";
const MATLAB_HDF5: &str = "in MATLAB, use `writematrix(X, \"data.csv\")`, or in Python, \
                           `numpy.save(\"data.npy\", h5py.File(FILE)[NAME][:].T)`";
const R: &str = "in R, load it and use `write.csv(x, \"data.csv\")`";

/// How a file begins, what it then is, and the cure.
const SIGNATURES: &[(&[u8], &str, &str)] = &[
    (b"BCF\x02", "a BCF file of variants", "write genotypes with `plink2 --bcf FILE --export A`"),
    (b"\x6c\x1b\x01", "a PLINK .bed file", PLINK),
    (b"\x89HDF\r\n\x1a\n", "an HDF5 file", HDF5),
    (b"MATLAB 5.0 MAT-file", "a MATLAB file", MATLAB),
    (b"MATLAB 7.3 MAT-file", "a MATLAB file, in HDF5", MATLAB_HDF5),
    (b"ARROW1\0\0", "an Arrow or Feather file", "save `pandas.read_feather(FILE)` as Parquet"),
    (b"X\n\0\0\0", "an R .rds file", R),
    (b"RDX2\nX\n", "an R workspace", R),
    (b"RDX3\nX\n", "an R workspace", R),
    (b"<stata_dta>", "a Stata file", "save `pandas.read_stata(FILE)` as Parquet"),
    (b"$FL2@(#)", "an SPSS file", "save `pandas.read_spss(FILE)` as Parquet"),
    (b"SQLite format 3\0", "an SQLite database", "export one table as CSV"),
    (b"\x80\x04\x95", "a Python pickle", "load it, and save the data as Parquet or .npy"),
    (b"\x80\x05\x95", "a Python pickle", "load it, and save the data as Parquet or .npy"),
    (b"\x28\xb5\x2f\xfd", "compressed by zstd", "unpack it with `unzstd`"),
    (b"\xfd7zXZ\0", "compressed by xz", "unpack it with `unxz`"),
    (b"BZh91AY&SY", "compressed by bzip2", "unpack it with `bunzip2`"),
];

/// Refuses a binary file of one of these formats, by its first bytes.
pub fn refuse_binary(start: &[u8]) -> Result<()> {
    match SIGNATURES.iter().find(|(magic, ..)| start.starts_with(magic)) {
        Some((_, format, cure)) => refuse(format, cure),
        None => Ok(()),
    }
}

/// Refuses text that would pass for a table, and be misread as one.
pub fn refuse_text(opening: &str) -> Result<()> {
    let lines = opening.lines().map(str::trim).filter(|line| !line.is_empty());
    let is_vcf = |line: &str| {
        line.starts_with("##fileformat=VCF") || line.starts_with("#CHROM\tPOS\tID\tREF\tALT\tQUAL")
    };
    if lines.clone().take_while(|line| line.starts_with('#')).any(is_vcf) {
        return refuse("a VCF file, whose rows are variants", VCF);
    }
    // Python writes these, although JSON lacks them.
    let strict = opening.replace("NaN", "0").replace("Infinity", "0");
    let values = serde_json::Deserializer::from_str(&strict).into_iter::<IgnoredAny>();
    // The opening may end in the middle of a value.
    let mut faults = values.filter_map(Result::err);
    if opening.trim_start().starts_with(['{', '[']) && faults.next().is_none_or(|it| it.is_eof()) {
        return refuse("JSON", JSON);
    }
    let keyword = |line: &str| line.split_whitespace().next().unwrap_or_default().to_lowercase();
    let mut keywords = lines.filter(|line| !line.starts_with('%')).map(keyword);
    if keywords.any(|it| it == "@relation") && keywords.next().is_none_or(|it| it == "@attribute") {
        return refuse("Weka's ARFF", ARFF);
    }
    Ok(())
}

fn refuse(format: &str, cure: &str) -> Result<()> {
    bail!("it is {format}, and must be converted first; {cure}")
}
