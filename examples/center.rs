//! Robust centers from Rust: `cargo run --release --example center`.

use genhuber::{Center, Huber, LogExp, center};
use ndarray::{Axis, array};

fn main() -> genhuber::Result<()> {
    let readings = [9.8, 10.1, 10.0, 9.9, 10.3, 250.0];
    let mean = readings.iter().sum::<f64>() / readings.len() as f64;
    println!("mean {mean:.2}, center {:.2}", center(&readings, &LogExp::default())?);

    let estimate = Center::new(&Huber::default()).estimate(&readings)?;
    println!("Huber center {:.2} ± {:.2}", estimate.center, estimate.stderr);

    // Four exposures of three pixels. One exposure has a hot pixel.
    let stack = array![[1.0f32, 5.0, 9.0], [1.2, 5.1, 9.2], [0.9, 900.0, 8.9], [1.1, 4.8, 9.1]];
    println!("per pixel {:.2}", Center::new(&LogExp::default()).along(&stack, &[Axis(0)])?);
    Ok(())
}
