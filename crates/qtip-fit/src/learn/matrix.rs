//! Feature values laid out for vector instructions.

/// Rows that are evaluated together.
pub const LANES: usize = 64;

/// One feature of [`LANES`] consecutive rows.
pub type Lanes = [i16; LANES];

/// Rows of features, stored in blocks of [`LANES`] rows, column by column.
#[derive(Clone, Debug)]
pub struct Matrix {
    width: usize,
    rows: usize,
    lanes: Vec<Lanes>,
}

impl Matrix {
    /// An empty matrix of `width` columns, at least one, with room for `rows`.
    pub fn with_capacity(width: usize, rows: usize) -> Self {
        Self { width, rows: 0, lanes: Vec::with_capacity(width * rows.div_ceil(LANES)) }
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Adds a row.
    #[inline]
    pub fn push(&mut self, row: impl IntoIterator<Item = i16>) {
        let (first, lane) = (self.rows / LANES * self.width, self.rows % LANES);
        if lane == 0 {
            self.lanes.resize(first + self.width, [0; LANES]);
        }
        self.lanes[first..].iter_mut().zip(row).for_each(|(column, value)| column[lane] = value);
        self.rows += 1;
    }

    /// One value.
    #[inline]
    pub fn get(&self, row: usize, column: usize) -> i16 {
        self.lanes[row / LANES * self.width + column][row % LANES]
    }

    /// The values of one row.
    pub fn row(&self, row: usize) -> impl Iterator<Item = i16> {
        (0..self.width).map(move |column| self.get(row, column))
    }

    /// The values of one column.
    pub fn column(&self, column: usize) -> impl Iterator<Item = i16> {
        self.blocks().flat_map(move |block| block[column]).take(self.rows)
    }

    /// The blocks, each indexed by column. The last is padded with zeros.
    pub fn blocks(&self) -> impl Iterator<Item = &[Lanes]> {
        self.lanes.chunks_exact(self.width)
    }
}
