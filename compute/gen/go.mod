module github.com/gemmbatch/gemmbatch/compute/gen

go 1.26.0

require github.com/mmcloughlin/avo v0.6.0

require (
	golang.org/x/mod v0.44.0 // indirect
	golang.org/x/sync v0.25.0 // indirect
	golang.org/x/sys v0.51.0 // indirect
	golang.org/x/tools v0.54.0 // indirect
)

require (
	github.com/ebitengine/purego v0.11.3
	github.com/gemmbatch/gemmbatch v0.0.0
)

replace github.com/gemmbatch/gemmbatch => ../..
