package shards

// These scripts, for shell.Python, convert what cannot be read. They add to the path's
// name, and fill a memory map where an array may be larger than memory.
const (
	featherScript = `pyarrow.feather.write_feather(pyarrow.feather.read_table(path), path + ".arrow")`
	pickleScript  = `numpy.save(path + ".npy", pickle.load(open(path, "rb")), allow_pickle=False)`
	marketScript  = `numpy.save(path + ".npy", scipy.sparse.coo_array(scipy.io.mmread(path)).toarray())`

	hdf5Script = `h5py.File(path).visititems(lambda name, a: ` +
		`a.read_direct(numpy.lib.format.open_memmap(path + "." + name.replace("/", ".") + ".npy", "w+", a.dtype, a.shape)) ` +
		`if isinstance(a, h5py.Dataset) and a.size and a.dtype.kind in "biuf" else None)`

	zarrScript = `arrays = lambda z, name: [(z, name)] if isinstance(z, zarr.Array) else [a for key in z for a in arrays(z[key], name + "." + key)]; ` +
		`[numpy.copyto(m[i:i + z.chunks[0]], z[i:i + z.chunks[0]]) for z, name in arrays(zarr.open(path, mode="r"), path) if z.ndim and z.dtype.kind in "biuf" ` +
		`for m in [numpy.lib.format.open_memmap(name + ".npy", "w+", z.dtype, z.shape)] for i in range(0, len(m), z.chunks[0])]`
)
