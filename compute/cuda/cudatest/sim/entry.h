// What follows each kernel: it hands the kernel to the simulator.

static void run(const void *arguments, char *const *b) {
	NAME(*(const Arguments *)arguments, b[0], b[1], b[2], b[3], b[4], b[5], b[6], b[7], b[8], b[9], b[10], b[11], b[12], b[13]);
}

#define QUOTE(name) #name
#define QUOTED(name) QUOTE(name)

__attribute__((constructor)) static void offer(void) {
	static struct CUfunc_st kernel = {QUOTED(NAME), run};
	register_kernel(&kernel);
}
