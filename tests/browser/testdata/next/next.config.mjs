// The packages are links to a mount, and Turbopack follows no link out of its root.
export default { turbopack: { root: "/" } };
