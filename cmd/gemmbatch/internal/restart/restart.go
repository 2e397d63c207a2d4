// Package restart starts the program again, with leaner threads, if it runs under
// ulimit -v or ulimit -d. Importing it is enough.
//
// The program is linked with the C library, through which it loads GPU drivers, and
// so every Go thread is a C thread. glibc reserves 64 MiB of addresses for each one's
// allocations, for as long as there are any to be had, and a stack as large as
// ulimit -s. The next thread or heap block then aborts the process. glibc reads both
// settings only as a process starts, and Go has made threads before any of our code runs.
package restart
