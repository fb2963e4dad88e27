//! Finding the clusters that lie near each other.

/// Positions sorted into square cells.
pub struct Grid<'a> {
    positions: &'a [[f32; 2]],
    corner: [f32; 2],
    side: f32,
    size: [usize; 2],
    /// Where each cell starts in `members`, row by row.
    starts: Vec<u32>,
    members: Vec<u32>,
}

/// The lowest and the highest x and y.
pub fn bounds(positions: &[[f32; 2]]) -> [[f32; 2]; 2] {
    positions.iter().fold([[f32::MAX; 2], [f32::MIN; 2]], |[low, high], at| {
        [[0, 1].map(|axis| low[axis].min(at[axis])), [0, 1].map(|axis| high[axis].max(at[axis]))]
    })
}

impl<'a> Grid<'a> {
    /// A grid for finding clusters up to `radius` apart.
    pub fn new(positions: &'a [[f32; 2]], radius: f32) -> Self {
        let [corner, far] = bounds(positions);
        let extent = [0, 1].map(|axis| (far[axis] - corner[axis]).clamp(0.0, f32::MAX));
        // Wider cells keep their number near that of the clusters, however the clusters lie.
        let side = radius.max(extent[0].max(extent[1]) / (2.0 * (positions.len() as f32).sqrt() + 1.0));
        let side = side.max(f32::MIN_POSITIVE);
        let size = extent.map(|extent| (extent / side) as usize + 1);
        let mut grid = Self { positions, corner, side, size, starts: Vec::new(), members: Vec::new() };
        let cells: Vec<usize> =
            positions.iter().map(|&at| grid.cell(at)).map(|[x, y]| y * size[0] + x).collect();
        grid.starts = vec![0; size[0] * size[1] + 1];
        cells.iter().for_each(|&cell| grid.starts[cell] += 1);
        (1..grid.starts.len()).for_each(|cell| grid.starts[cell] += grid.starts[cell - 1]);
        grid.members = vec![0; positions.len()];
        for (cluster, &cell) in cells.iter().enumerate().rev() {
            grid.starts[cell] -= 1;
            grid.members[grid.starts[cell] as usize] = cluster as u32;
        }
        grid
    }

    /// Every cluster, cell by cell, so that neighbours are seldom far apart.
    pub fn order(&self) -> &[u32] {
        &self.members
    }

    /// The other clusters in the nine cells around `cluster`, with their squared distances.
    pub fn around(&self, cluster: usize) -> impl Iterator<Item = (usize, f32)> + '_ {
        let at = self.positions[cluster];
        let ([x, y], [width, height]) = (self.cell(at), self.size);
        let rows = (y.saturating_sub(1)..height.min(y + 2)).flat_map(move |row| {
            let [from, to] = [x.saturating_sub(1), width.min(x + 2)].map(|x| self.starts[row * width + x]);
            &self.members[from as usize..to as usize]
        });
        rows.map(|&other| other as usize).filter(move |&other| other != cluster).map(move |other| {
            let [x, y] = self.positions[other];
            (other, (x - at[0]).powi(2) + (y - at[1]).powi(2))
        })
    }

    fn cell(&self, at: [f32; 2]) -> [usize; 2] {
        [0, 1].map(|axis| (((at[axis] - self.corner[axis]) / self.side) as usize).min(self.size[axis] - 1))
    }
}
