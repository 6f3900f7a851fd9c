//! The couplings file, graphs of couplings and the observables of spins.

use crate::support::*;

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

/// A `boltzmann`'s couplings file, by pseudo-likelihood.
fn fitted_couplings(desk: &Desk, table: String, flags: &str) -> Vec<Vec<String>> {
    desk.write("data.csv", table);
    desk.ok(&format!("train boltzmann data.csv --objective pseudo {flags} --out m --force"));
    desk.ok("export m --out m.csv --force");
    fields(&String::from_utf8(desk.read("m.csv")).unwrap())
}

fn number(cell: &str) -> f32 {
    cell.parse().unwrap()
}

#[test]
fn columns_of_two_values_have_the_signed_couplings_of_bits() {
    // The first two disagree in 4 rows of 5, so their log odds ratio is −2 log 4.
    let table = |[a, b, c]: [[&str; 2]; 3], word: &dyn Fn(usize) -> &'static str| {
        let line = |row: usize| {
            let second = row.is_multiple_of(2) != row.is_multiple_of(5);
            format!("{},{},{}{}\n", a[row % 2], b[usize::from(second)], c[row / 10 % 2], word(row))
        };
        format!("a,b,c{}\n{}", word(3000), String::from_iter((0..3000).map(line)))
    };
    let (desk, bits) = (Desk::new(), [["0", "1"]; 3]);
    for table in [
        table(bits, &|_| ""),
        table([["1", "2"], ["no", "yes"], ["left", "right"]], &|_| ""),
        table(bits, &|row| if row == 3000 { ",word" } else { [",x", ",y", ",z"][row / 20 % 3] }),
    ] {
        let lines = fitted_couplings(&desk, table, "");
        assert!((number(&lines[0][2]) + 2.0 * 4f32.ln()).abs() < 0.15, "{lines:?}");
        assert!(number(&lines[1][2]).abs() < 0.1, "{lines:?}");
    }
}

#[test]
fn ordered_columns_have_the_slope_that_was_planted() {
    let states = (1..=4).flat_map(|x| (1..=4).map(move |y| (x, y)));
    let line = |(x, y)| format!("{x},{y},{}\n", (2e5 * (-0.3 * (x * y) as f32).exp()).round());
    let table = "x,y,n\n".to_owned() + &String::from_iter(states.map(line));
    let desk = Desk::new();
    let lines = fitted_couplings(&desk, table, "--weights n");
    assert!(desk.read("m.csv").starts_with(b"i,j,value,name_i,name_j,units,linear\n"));
    assert!((number(&lines[0][6]) + 0.3).abs() < 0.01, "{lines:?}");
}

#[test]
fn a_standard_error_claims_nothing_about_columns_that_never_vary() {
    let line = |row: usize| format!("{},{},0,0\n", row % 2, row / 2 % 2);
    let desk = Desk::new();
    let table = "a,b,never,nor\n".to_owned() + &String::from_iter((0..400).map(line));
    let lines = fitted_couplings(&desk, table, "");
    for line in lines.iter().filter(|line| line[0] != line[1] && line[4].starts_with('n')) {
        assert!(number(&line[6]) > 1.0f32.max(number(&line[2]).abs()), "{line:?}");
    }
    let (_, said) = desk.run("train boltzmann data.csv --objective pseudo --out m --force", 0);
    assert!(said.contains("hardly vary: `never`") && said.contains("`nor`"), "{said}");
}

#[test]
fn a_graph_couples_only_its_pairs() {
    let desk = Desk::new();
    desk.write("ring.csv", "i,j,value,units\n1,2,0.6,spin\n2,3,-0.4,\n3,1,0.8,\n4,4,0.2,\n");
    desk.ok("import ring.csv --out ring");
    desk.ok("sample ring --count 5000 --out data.csv");
    for (graph, flags) in [
        ("1,2\n3,2\n", ""),
        ("i,j,weight\n1,2,7\n2,3,7\n", "--objective pseudo"),
        (
            "\"\",\"from\",\"to\"\n\"3\",\"Column_1\",\"column_2\"\n\"4\",\"column_2\",\"column_3\"\n",
            "--objective pseudo",
        ),
        ("1.0e+00 2.0e+00\n2.0e+00 3.0e+00\n", "--objective pseudo"),
        ("from;to\ncolumn_1;column_2\ncolumn_2;column_3\n", "--objective pseudo"),
    ] {
        desk.write("graph.csv", graph);
        desk.ok(&format!("train boltzmann data.csv --graph graph.csv {flags} --out m --force"));
        let weight = &desk.tensors("m")["weight"];
        // On a tree each coupling is that of its pair alone, with the third spin summed out.
        let summed = |own: f32, a: f32, b: f32| own + (a.tanh() * b.tanh()).atanh();
        for (found, own, other) in [(weight[1], 0.6, -0.4), (weight[6], -0.4, 0.6)] {
            // The pseudo-likelihood also asks the middle spin, which sees nearly the true coupling.
            let alone = summed(own, other, 0.8);
            let is_between = (found - alone) * (found - own) < 0.0;
            assert!(if flags.is_empty() { (found - alone).abs() < 0.05 } else { is_between });
        }
        assert_eq!(weight.iter().filter(|&&coupling| coupling != 0.0).count(), 4);
        assert!((desk.tensors("m")["bias"][3] - 0.2).abs() < 0.05);
    }
    desk.refuses("train boltzmann data.csv --from m", 2, &["--graph"]);
    desk.write("graph.csv", "0,1\n1,2\n");
    desk.refuses("train boltzmann data.csv --graph graph.csv", 1, &["`0`", "from 1 to 4"]);
    desk.refuses("train boltzmann data.csv --graph ring.csv --hidden 2", 2, &["no hidden units"]);
}

#[test]
fn a_graph_of_numbered_qubits_is_read_one_way_and_leaves_other_pairs_at_zero() {
    let desk = Desk::new();
    let line = |row: usize| {
        Vec::from_iter([1, 2, 5, 7].map(|it| ["a", "b", "c"][row / it % 3])).join(",") + "\n"
    };
    let table = "0,3,4,128\n".to_owned() + &String::from_iter((0..150).map(line));
    desk.write("graph.csv", "i,j\n0,3\n4,128\n");
    let lines = fitted_couplings(&desk, table, "--header yes --graph graph.csv");
    let coupled = lines.iter().filter(|line| line[0] != line[1] && number(&line[2]) != 0.0);
    assert_eq!(Vec::from_iter(coupled.map(|line| line[..2].join("-"))), ["1-2", "3-4"]);
    desk.write("graph.csv", "i,j\n3,4\n");
    desk.refuses("train boltzmann data.csv --header yes --graph graph.csv", 1, &["headings or"]);
}

#[test]
fn a_square_matrix_imports_as_its_list_does() {
    let desk = Desk::new();
    desk.write("list.csv", "i,j,value\n1,2,0.5\n2,3,-1\n1,1,0.25\n");
    desk.ok("import list.csv --units spin --out list");
    for square in [
        "0.25,0.5,0\n0.5,0,-1\n0,-1,0\n",
        ",a,b,c\na,0.25,0.5,0\nb,,0,-1\nc,,,0\n",
        ",0,1,2\n0,0.25,0.5,0.0\n1,0.5,0.0,-1.0\n2,0.0,-1.0,0.0\n",
    ] {
        desk.write("square.csv", square);
        desk.ok("import square.csv --units spin --out square --force");
        assert_eq!(desk.tensors("square"), desk.tensors("list"));
    }
    desk.refuses("import square.csv --out bad", 1, &["--units spin"]);
    desk.write("square.csv", "0,0.5\n0.4,0\n");
    desk.refuses("import square.csv --units bit --out bad", 1, &["row 1, column 2", "symmetric"]);
}

#[test]
fn the_second_stage_leaves_a_good_fit_to_very_many_rows_alone() {
    // The exact counts of a chain of six spins.
    let spins = |state: u32| Vec::from_iter((0..6).map(|bit| 2 * (state >> bit & 1) as i32 - 1));
    let line = |spins: Vec<i32>| {
        let bonds: i32 = spins.windows(2).map(|pair| pair[0] * pair[1]).sum();
        let cells = String::from_iter(spins.iter().map(|spin| format!("{spin},")));
        format!("{cells}{}\n", (1e4 * (0.4 * bonds as f32).exp()).round())
    };
    let desk = Desk::new();
    desk.write(
        "counts.csv",
        "a,b,c,d,e,f,n\n".to_owned() + &String::from_iter((0..64).map(spins).map(line)),
    );
    desk.ok("train boltzmann counts.csv --weights n --out m");
    let truth = |cell: usize| if (cell / 6).abs_diff(cell % 6) == 1 { 0.4 } else { 0.0 };
    let error = rms(desk.tensors("m")["weight"]
        .iter()
        .enumerate()
        .map(|(cell, weight)| weight - truth(cell)));
    assert!(error < 5e-4, "{error}");
}
