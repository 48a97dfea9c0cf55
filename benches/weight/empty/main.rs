fn main() {
    println!("{}", 12 * 12);
}
