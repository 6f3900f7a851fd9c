//! Contacts, mutants, the couplings file and the observables of spins.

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

#[test]
fn imported_couplings_have_the_observables_of_theory_and_export_as_they_came() {
    let desk = Desk::new();
    desk.write("pair.csv", "I;J;Value;Units\n1;2;0,5;Spins\n3;3;-0,25;\n");
    desk.ok("import pair.csv --out m");
    desk.ok("sample m --count 500 --out data.csv");
    for beta in [1f64, 2.0] {
        let figures = desk.json(&format!("eval m data.csv --samples 40000 --beta {beta}"));
        let each = |term: &dyn Fn(f64) -> f64| term(0.5) + term(0.25);
        for (name, expected) in [
            ("energy", each(&|j| -j * (beta * j).tanh()) / 3.0),
            ("specific_heat", each(&|j| (beta * j / (beta * j).cosh()).powi(2)) / 3.0),
            ("log_z", each(&|j| (2.0 * (beta * j).cosh()).ln()) + 2f64.ln()),
        ] {
            assert!(
                (figures[name].as_f64().unwrap() - expected).abs() < 0.006,
                "{name}: {figures}"
            );
        }
        assert!((figures["energy_data"].as_f64().unwrap() + 0.097).abs() < 0.03);
    }

    desk.write(
        "named.csv",
        String::from_utf8(desk.read("data.csv")).unwrap().replace("column_", "=s"),
    );
    desk.ok("train boltzmann named.csv --objective pseudo --out fitted");
    desk.ok("export fitted --out fitted.csv");
    let text = String::from_utf8(desk.read("fitted.csv")).unwrap();
    assert!(
        text.starts_with("i,j,value,name_i,name_j,units,standard_error\n1,2,0.")
            && text.contains(",'=s1,'=s2,spin,0.0"),
        "{text}"
    );
    desk.ok("import fitted.csv --out again");
    assert_eq!(desk.ok("score again named.csv"), desk.ok("score fitted named.csv"));

    for (content, cause) in [
        ("i,j,value\n1,2,0.5\n", "`units`"),
        ("i,j,value,units\n0,1,0.5,spin\n", "from 1"),
        ("i,j,value,units\n1,2,0.5,spin\n2,1,0.7,spin\n", "once"),
        ("i,j,value,units\n1,2,0.5,categorical\n", "bits or spins"),
        ("i,j,value,units,name_i,name_j\n1,2,0.5,spin,a,hidden 1\n", "hidden units"),
        ("a,b,c\n1,2,0.5\n", "`value`"),
    ] {
        desk.write("bad.csv", content);
        desk.refuses("import bad.csv --out bad", 1, &["bad.csv", cause]);
    }
    desk.refuses("contacts m", 2, &["alignment"]);
    desk.refuses("train boltzmann data.csv --objective pseudo --hidden 2", 2, &["no hidden units"]);
}

#[test]
fn the_bonds_of_a_cold_lattice_are_not_shrunk() {
    let desk = Desk::new();
    let bonds =
        (0..25).flat_map(|site| [(site, site / 5 * 5 + (site + 1) % 5), (site, (site + 5) % 25)]);
    let lines = bonds.map(|(i, j)| format!("{},{},0.55,spin\n", i + 1, j + 1));
    desk.write("lattice.csv", "i,j,value,units\n".to_owned() + &String::from_iter(lines));
    desk.ok("import lattice.csv --out lattice");
    desk.ok("sample lattice --count 8000 --steps 300 --out data.npy");
    desk.ok("train boltzmann data.npy --epochs 10 --out m");
    let (planted, learned) = (&desk.tensors("lattice")["weight"], &desk.tensors("m")["weight"]);
    let mean =
        planted.iter().zip(learned).filter(|it| *it.0 > 0.0).map(|it| it.1).sum::<f32>() / 100.0;
    assert!((mean / 0.55 - 1.0).abs() < 0.04, "{mean}");
}

#[test]
fn an_l1_penalty_makes_weights_sparse() {
    let desk = Desk::new();
    desk.csv(
        "data.csv",
        &rows(150, |_, z| {
            Vec::from_iter([z[0] + 0.3 * z[5]].iter().chain(&z[..5]).map(|it| it.signum()))
        }),
    );
    for (job, cost) in [
        ("boltzmann --objective pseudo", 0.15),
        ("boltzmann --epochs 100", 0.15),
        ("rbm --hidden 6 --epochs 200", 0.03),
    ] {
        let near_zero = |flags: &str| {
            desk.ok(&format!("train {job} data.csv --weight-decay 0 {flags} --out m --force"));
            desk.tensors("m")["weight"].iter().filter(|it| it.abs() < 0.02).count()
        };
        assert!(near_zero(&format!("--l1 {cost}")) >= near_zero("") + 10, "{job}");
    }
}

#[test]
fn a_histogram_has_the_standard_errors_of_its_rows() {
    let desk = Desk::new();
    desk.write("counts.csv", "a,b,n\n1,1,700\n1,-1,300\n-1,1,300\n-1,-1,700\n");
    desk.ok("train boltzmann counts.csv --weights n --objective pseudo --out m");
    desk.ok("export m --out m.csv");
    let line = String::from_utf8(desk.read("m.csv")).unwrap().lines().nth(1).unwrap().to_owned();
    let error: f64 = line.rsplit(',').next().unwrap().parse().unwrap();
    // The variance of atanh of a correlation c is 1/(N(1 − c²)).
    assert!((error * (2000.0 * 0.84f64).sqrt() - 1.0).abs() < 0.3, "{line}");
}
