use candle_core::{Device, Tensor};
use image::{DynamicImage, GrayImage, RgbImage, RgbaImage};

use crate::support::*;

fn save(desk: &Desk, name: &str, image: impl Into<DynamicImage>) {
    desk.write(name, "");
    image.into().save(desk.path(name)).unwrap();
}

/// A bright band across or down a dark square.
fn band(side: u32, across: bool, place: u32) -> GrayImage {
    GrayImage::from_fn(side, side, |x, y| {
        [if 8 * if across { y } else { x } / side == place { 250 } else { 10 }].into()
    })
}

#[test]
fn a_folder_trains_with_its_subfolders_as_labels_whatever_its_images_are_like() {
    let desk = Desk::new();
    for place in 0..8 {
        save(&desk, &format!("set/across/{place}.png"), band(8, true, place));
        save(
            &desk,
            &format!("set/down/{place}.PNG"),
            DynamicImage::from(band(8, false, place)).into_rgb8(),
        );
    }
    save(&desk, "set/down/large.jpg", band(64, false, 3));
    desk.write("set/notes.txt", "not an image");
    desk.write("set/.hidden.png", "nor this");
    let (_, notes) = desk.run("train classifier set --out m", 0);
    assert!(
        notes.contains("17 images of 8x8 in grey, 1 scaled") && notes.contains("`notes.txt`"),
        "{notes}"
    );
    assert_eq!(desk.json("eval m set")["error_rate"], 0.0);
    save(&desk, "new/a.jpeg", band(200, true, 5));
    assert_eq!(desk.ok("predict m new"), "name,label\na.jpeg,across\n");
    assert_eq!(desk.ok("predict m new/a.jpeg"), "name,label\na.jpeg,across\n");
    desk.write("new/b.png", &desk.read("set/across/0.png")[..50]);
    desk.refuses("predict m new", 1, &["b.png"]);
}

#[test]
fn pixels_arrive_as_they_are_with_clear_ones_white_and_leave_as_a_grid() {
    let desk = Desk::new();
    save(&desk, "set/a.png", RgbImage::from_fn(5, 4, |x, y| [x as u8, y as u8, 200].into()));
    save(&desk, "set/b.png", RgbaImage::new(5, 4));
    desk.ok("train rbm set --epochs 300 --steps 1 --out m");
    let rows = desk.grid("fill m set");
    assert_eq!(
        (&rows[0][1..][3 * 7..][..3], &rows[1][1..]),
        (&[2.0, 1.0, 200.0][..], &[255.0; 60][..])
    );
    desk.ok("fill m set --out grid.png");
    let grid = image::open(desk.path("grid.png")).unwrap().into_rgb8();
    assert_eq!((grid.dimensions(), grid[(2 + 2 * 12, 2 + 12)].0), ((126, 52), [2, 1, 200]));
    desk.ok("sample m --count 9 --out drawn.png");
    desk.ok("reconstruct m set --out back.png");
    desk.refuses("encode m set --out codes.png", 2, &["not images"]);
}

#[test]
fn large_images_are_shrunk_unless_a_size_is_given() {
    let desk = Desk::new();
    save(&desk, "set/a.png", GrayImage::from_fn(400, 100, |x, _| [x as u8].into()));
    for (flag, size) in [("", "128x32"), ("--size 10x20", "10x20")] {
        let job = format!("train rbm set --hidden 1 --epochs 0 --out m --force {flag}");
        assert!(desk.run(&job, 0).1.contains(size));
    }
    desk.refuses("train rbm set --size 9999x9999", 2, &["512"]);
}

#[test]
fn sixteen_bits_are_not_crushed_to_eight() {
    let desk = Desk::new();
    save(
        &desk,
        "set/a.png",
        image::ImageBuffer::from_fn(4, 4, |x, y| image::Luma([(x + 20 * y) as u16])),
    );
    desk.ok("train rbm set --epochs 0 --out m");
    assert_eq!(desk.grid("fill m set")[0][1..][15], 63.0);
}

#[test]
fn jitter_teaches_a_net_images_that_lie_between_those_it_was_given() {
    let desk = Desk::new();
    let spot = |left: f32, top: f32| {
        let distance = move |x: u32, y: u32| (x as f32 - left).hypot(y as f32 - top) / 2.0;
        GrayImage::from_fn(32, 32, |x, y| [(255.0 * (-distance(x, y).powi(2)).exp()) as u8].into())
    };
    for n in 0..18 {
        let [left, top] = [n % 3, n / 3 % 3].map(|place| 8.0 + 8.0 * place as f32);
        save(&desk, &format!("set/{n}.png"), spot(left, top));
    }
    save(&desk, "moved.png", spot(16.7, 16.0));
    let error_with = |flags: &str| {
        let job = "train autoencoder set --hidden 30,8 --pretrain-epochs 100 --epochs 1000 --learning-rate 0.05";
        desk.ok(&format!("{job} {flags} --out m --force"));
        desk.json("eval m moved.png")["squared_error"].as_f64().unwrap()
    };
    let (still, moved) = (error_with("--recipe best"), error_with("--recipe best --jitter"));
    assert!(moved < 0.5 * still, "{moved} against {still}");
    desk.write("table.csv", "a,b\n1.5,2\n3,4.5\n");
    desk.refuses("train autoencoder table.csv --jitter", 2, &["images"]);
    desk.refuses("train rbm set --jitter", 2, &["--jitter"]);
}

#[test]
fn an_image_is_read_at_the_depth_of_the_training_set_and_is_never_replaced() {
    let desk = Desk::new();
    save(&desk, "set/a.png", band(8, true, 2));
    save(&desk, "set/b.png", DynamicImage::from(band(8, false, 2)).into_luma16());
    desk.ok("train rbm set --epochs 20 --out m");
    assert_eq!(desk.grid("score m set/a.png")[0][1], desk.grid("score m set")[0][1]);
    desk.refuses("reconstruct m set --out set/a.png --force", 1, &["is an input"]);
    desk.refuses("train rbm digits --size 4x4", 2, &["--size"]);
}

#[test]
fn an_rbm_learns_the_same_from_grey_levels_that_were_shifted_and_scaled() {
    let desk = Desk::new();
    let picture = |row: usize| {
        let band = band(8, row.is_multiple_of(2), (row / 2 % 8) as u32).into_raw();
        band.into_iter().enumerate().map(move |(at, level)| match level {
            250 => 1.0 - ((row + at) % 3) as f32 / 4.0,
            _ => 0.0,
        })
    };
    for (name, offset, scale) in [("plain", 0.0, 1.0), ("standardised", -0.5, 4.0)] {
        let levels = (0..96).flat_map(picture).map(|level| offset + scale * level);
        let pictures = Tensor::from_iter(levels, &Device::Cpu).unwrap().reshape((96, 8, 8));
        pictures.unwrap().write_npy(desk.path(&format!("{name}.npy"))).unwrap();
        desk.ok(&format!("train rbm {name}.npy --epochs 20 --out {name}"));
    }
    assert!(desk.tensors("plain")["weight"] == desk.tensors("standardised")["weight"]);
    let samples = desk.grid("sample standardised --count 20").concat();
    assert!(samples.iter().all(|level| [-0.5, 3.5].contains(level)));
}
