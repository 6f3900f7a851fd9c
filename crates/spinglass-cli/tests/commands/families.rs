//! Alignments: their weights, contacts and mutants.

use candle_core::Device;
use spinglass::Key;

use crate::support::*;

const LETTERS: &[u8] = b"ACDEFGHIKLMNPQRSTVWY";

/// 300 sequences of 16 sites, in which sites 3 and 12 are tied, and one in eight begins with gaps.
fn desk_with_a_family(job: &str) -> Desk {
    let noise = Key::new(0).uniform((300, 16), &Device::Cpu).unwrap().to_vec2::<f32>().unwrap();
    let record = |(number, noise): (usize, &Vec<f32>)| {
        let letter = |site: usize| match site {
            0..2 if number % 8 == 7 => '-',
            11 => char::from(LETTERS[11 + (4.0 * noise[2]) as usize]),
            _ => char::from(LETTERS[site + (4.0 * noise[site]) as usize]),
        };
        format!(">s{number}/101-116 a member\n{}\n", String::from_iter((0..16).map(letter)))
    };
    let desk = Desk::new();
    desk.write("family.fasta", String::from_iter(noise.iter().enumerate().map(record)));
    // The second has a gap at site 1, and two residues inserted after site 5.
    desk.write(
        "focus.a3m",
        ">first/11-26\nACDEFGHIKLMNPQRS\n>sp|P1:x/201-217 words\n-CDEFwwGHIKLMNPQRS\n",
    );
    desk.ok(&format!("train {job} family.fasta --out m"));
    desk
}

fn first_line(desk: &Desk, words: &str) -> Vec<String> {
    desk.ok(words).lines().nth(1).unwrap().split(',').map(String::from).collect()
}

#[test]
fn contacts_are_numbered_as_the_focus_is() {
    for job in [
        "boltzmann --epochs 20",
        "boltzmann --objective pseudo",
        "rbm --hidden 12 --epochs 150 --steps 2",
    ] {
        let desk = desk_with_a_family(job);
        assert_eq!(first_line(&desk, "contacts m")[..2], ["3", "12"], "{job}");
        let named = first_line(&desk, "contacts m --focus focus.a3m");
        assert_eq!([&named[..2], &named[3..]].concat(), ["13", "22", "D", "N"]);
        assert_eq!(first_line(&desk, "contacts m --focus focus.a3m:sp|P1:x")[..2], ["202", "213"]);
        let rows = desk.grid("contacts m --separation 7");
        assert!(rows.len() == 45 && rows.is_sorted_by(|a, b| a[2] >= b[2]));
    }
}

#[test]
fn a_small_family_gets_most_of_what_its_one_tied_pair_is_worth() {
    let desk = desk_with_a_family("boltzmann --objective pseudo");
    let outcome = &desk.json("info m")["outcome"];
    let gain = outcome["figure"].as_f64().unwrap() - outcome["baseline_figure"].as_f64().unwrap();
    assert!(gain > 0.75 * 2.0 * 4f64.ln(), "{gain}");
}

#[test]
fn a_mutant_s_energy_change_is_the_difference_of_two_scores() {
    let desk = desk_with_a_family("boltzmann --objective pseudo");
    desk.write(
        "list.csv",
        "\u{feff}Mutant,fitness\r\nD13E,0.1\r\n\r\n\"d13e,N22P\",0.9\r\nD13E:N22P,B7\r\n",
    );
    desk.write("same.fasta", ">a\nACDEFGHIKLMNPQRS\n>b\nACEEFGHIKLMNPQRS\n>c\nACEEFGHIKLMPPQRS\n");
    let (scores, listed) =
        (desk.grid("score m same.fasta"), desk.ok("mutants m --focus focus.a3m --only list.csv"));
    let changes = Vec::from_iter(
        listed.lines().skip(1).map(|it| it.rsplit(',').next().unwrap().parse::<f32>().unwrap()),
    );
    for (change, row) in changes.iter().zip([1, 2, 2]) {
        assert!((change - (scores[row][1] - scores[0][1])).abs() < 1e-3, "{listed}");
    }
    assert!(changes.len() == 3 && changes[0] > changes[1] + 2.0);
    assert_eq!(desk.grid("mutants m --focus focus.a3m:sp|P1:x").len(), 15 * 19);

    for (mutant, cause) in [
        ("A13E", "is D"),
        ("D99E", "no site"),
        ("D13", "H24A"),
        ("D13E,D13F", "twice"),
        ("D13B", "protein"),
    ] {
        desk.write("bad.txt", mutant);
        desk.refuses("mutants m --focus focus.a3m --only bad.txt", 1, &[cause]);
    }
    desk.refuses("mutants m --focus focus.a3m:nobody", 1, &["nobody", "first/11-26"]);
    desk.write("short.fasta", ">a\nACD\n");
    desk.refuses("contacts m --focus short.fasta", 1, &["3 sites", "16"]);
    desk.refuses("mutants m --focus same.fasta --out same.fasta --force", 1, &["is an input"]);
}

#[test]
fn gaps_neither_make_a_sequence_typical_nor_take_over_in_the_cold() {
    let desk = desk_with_a_family("boltzmann --epochs 20");
    desk.write("gaps.fasta", format!(">all\n{}\n>most\nACDEF{}\n", "-".repeat(16), "-".repeat(11)));
    let family = desk.grid("score m family.fasta");
    assert!(
        desk.grid("score m gaps.fasta").iter().all(|own| family.iter().all(|it| it[1] < own[1]))
    );
    desk.ok("sample m --beta 1.5 --count 1000 --out cold.fasta");
    let (cold, real) =
        (String::from_utf8(desk.read("cold.fasta")).unwrap(), desk.read("family.fasta"));
    let (gaps, real) = (cold.matches('-').count(), String::from_utf8(real).unwrap());
    assert!((170..330).contains(&gaps), "{gaps} for 250");
    assert!(cold.lines().filter(|it| !it.starts_with('>') && real.contains(it)).count() < 10);
}

/// Random residues of an `alphabet`, with so many sites for each sequence.
fn random_sequences(alphabet: &[u8], shape: (usize, usize), seed: u64) -> Vec<Vec<u8>> {
    let noise = Key::new(seed).uniform(shape, &Device::Cpu).unwrap().to_vec2::<f32>().unwrap();
    let letter = |uniform: &f32| alphabet[(uniform * alphabet.len() as f32) as usize];
    noise.iter().map(|row| row.iter().map(letter).collect()).collect()
}

fn fasta(sequences: &[Vec<u8>]) -> String {
    let record = |(number, letters)| format!(">s{number}\n{}\n", String::from_utf8_lossy(letters));
    sequences.iter().map(Vec::as_slice).enumerate().map(record).collect()
}

#[test]
fn close_relatives_are_not_merged_into_one_sequence() {
    let mut family = random_sequences(LETTERS, (400, 40), 1);
    let (ancestor, chances) = (family[0].clone(), random_sequences(&[0, 1, 2, 3], (400, 82), 2));
    // All but the first five are the ancestor with a few changes, and with two more that come together.
    for (sequence, chances) in family.iter_mut().zip(&chances).skip(5) {
        for site in (0..40).filter(|site| chances[*site] + chances[40 + site] > 0) {
            sequence[site] = ancestor[site];
        }
        if chances[80] == 0 {
            (sequence[5], sequence[22]) = (b'W', b'C');
        }
    }
    let desk = Desk::new();
    desk.write("close.fasta", fasta(&family));
    desk.ok("train boltzmann close.fasta --objective pseudo --out m");
    assert_eq!(first_line(&desk, "contacts m")[..2], ["6", "23"]);
    assert!(desk.json("info m")["reweight"].as_f64().is_none_or(|identity| identity > 0.95));
}

#[test]
fn a_clade_that_is_most_of_a_diverse_family_counts_once() {
    let mut family = random_sequences(b"ACGU", (40, 30), 5);
    family.extend(vec![family[0].clone(); 160]);
    let desk = Desk::new();
    desk.write("clade.fasta", fasta(&family));
    let (_, said) = desk.run("train boltzmann clade.fasta --objective pseudo --out m", 0);
    assert!(said.contains("0.8, the effective number of rows is 40."), "{said}");
}

#[test]
fn nearly_empty_columns_are_neither_identity_nor_coupled() {
    let mut family = random_sequences(b"ACGU", (150, 100), 3);
    for (number, sequence) in family.iter_mut().enumerate() {
        sequence[90] = b"UGCA"[b"ACGU".iter().position(|&base| base == sequence[10]).unwrap()];
        (0..100)
            .filter(|site| site % 5 != 0 && *site != number)
            .for_each(|site| sequence[site] = b'-');
    }
    let desk = Desk::new();
    desk.write("gappy.fasta", fasta(&family));
    let (_, said) = desk.run("train boltzmann gappy.fasta --out m", 0);
    assert!(said.contains("number of rows is 150") && said.contains("80 sites"), "{said}");
    assert_eq!(first_line(&desk, "contacts m")[..2], ["11", "91"]);
    let (weight, width) = (&desk.tensors("m")["weight"], 500);
    assert!(weight[5 * width..10 * width].iter().all(|&coupling| coupling == 0.0));
    desk.ok("sample m --count 200 --out new.fasta");
    let gaps = desk.read("new.fasta").iter().filter(|&&letter| letter == b'-').count();
    assert!((76 * 200..80 * 200).contains(&gaps), "{gaps}");
}

#[test]
fn the_matrix_of_contacts_has_the_strengths_of_the_list() {
    let desk = desk_with_a_family("boltzmann --objective pseudo");
    assert!(desk.ok("contacts m --focus focus.a3m --matrix").starts_with("A11,C12,D13,"));
    let (square, list) = (desk.grid("contacts m --matrix"), desk.grid("contacts m --separation 1"));
    assert!(square.len() == 16 && list.len() == 120);
    for line in list {
        let (i, j) = (line[0] as usize - 1, line[1] as usize - 1);
        assert_eq!([square[i][j], square[j][i], square[i][i]], [line[2], line[2], 0.0]);
    }
}

#[test]
fn a_published_scan_is_scored_as_far_as_it_can_be_on_a_whole_protein() {
    let desk = desk_with_a_family("boltzmann --objective pseudo");
    desk.write("whole.fasta", ">protein\nWWYYWWYYWWACDEFGHIKLMNPQRSYYWW\n");
    desk.write(
        "scan.csv",
        "hgvs_pro,score\np.Asp13Glu,1\np.Trp2Ala,1\np.Asp13Ter,0\np.Asn22=,1\nN22P,0\n",
    );
    let (scan, said) = desk.run("mutants m --focus whole.fasta --only scan.csv", 0);
    assert!(said.contains("from 11 to 26") && said.contains("2 of the 5"), "{said}");
    let is_scored = Vec::from_iter(fields(&scan).iter().map(|line| !line[1].is_empty()));
    assert_eq!(is_scored, [true, false, false, true, true]);
    assert_eq!(scan, desk.ok("mutants m --focus focus.a3m --only scan.csv"));
    for list in [
        "position,wildtype,mutant\n13,D,E\n22,N,P\n",
        "site,residue,fitness\n13,E,0.5\n22,P,0.1\n",
        "variant,hgvs_pro\nc.1A>G,NP_1.1:p.Asp13Glu\nc.2A>G,NP_1.1:p.Asn22Pro\n",
    ] {
        desk.write("scan.csv", list);
        let found = fields(&desk.ok("mutants m --focus focus.a3m --only scan.csv"));
        assert_eq!([&found[0][1], &found[1][1]], [&fields(&scan)[0][1], &fields(&scan)[4][1]]);
    }
    desk.write("scan.csv", "WT\nH72A\n");
    desk.refuses("mutants m --focus focus.a3m --only scan.csv", 1, &["H72A"]);
    desk.write("other.fasta", ">other\nWWYYWWYYWWYYWWYY\n");
    assert!(desk.run("contacts m --focus other.fasta", 0).1.contains("unlike the family"));
}
