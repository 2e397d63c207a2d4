// cuBLAS: its argument rules, read strictly, and products that add their summands
// one after another, which is the least accurate way that it might.
#include "sim.h"

enum { WORKSPACE_BYTES = 32 << 10 };

struct cublasContext {
	CUcontext context; // NULL once destroyed; handles are never freed
	CUstream stream;
	bool full_precision;
};

struct product {
	struct op op; // its regions are A, B and C
	cublasOperation_t transa, transb;
	cublasFillMode_t fill;
	int m, n, k;
	cudaDataType type;
	double alpha, beta;
	bool tf32;
};

static const struct signature {
	cudaDataType operands, c;
	cublasComputeType_t compute;
	int operand_bytes, c_bytes, capability;
} signatures[] = {
	{CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F, 4, 4, 50},  {CUDA_R_64F, CUDA_R_64F, CUBLAS_COMPUTE_64F, 8, 8, 50},
	{CUDA_R_16F, CUDA_R_32F, CUBLAS_COMPUTE_32F, 2, 4, 50},  {CUDA_R_16BF, CUDA_R_32F, CUBLAS_COMPUTE_32F, 2, 4, 80},
	{CUDA_R_8I, CUDA_R_32I, CUBLAS_COMPUTE_32I, 1, 4, 61},
};

static float from_bits(uint32_t bits) {
	float value;
	memcpy(&value, &bits, sizeof value);
	return value;
}

static float from_half(uint32_t h) {
	float magnitude = (h & 0x7c00) == 0x7c00 ? from_bits(0x7f800000 | (h & 0x3ff) << 13) : from_bits((h & 0x7fff) << 13) * 0x1p112f;
	return h & 0x8000 ? -magnitude : magnitude;
}

static inline double element(const struct product *p, struct region r, bool transposed, size_t row, size_t col) {
	const void *line = r.start + (transposed ? row : col) * r.pitch;
	size_t at = transposed ? col : row;
	if (p->type == CUDA_R_32F) return from_bits(((const uint32_t *)line)[at] & (p->tf32 ? 0xffffe000 : 0xffffffff));
	if (p->type == CUDA_R_64F) return ((const double *)line)[at];
	if (p->type == CUDA_R_16F) return from_half(((const uint16_t *)line)[at]);
	if (p->type == CUDA_R_16BF) return from_bits((uint32_t)((const uint16_t *)line)[at] << 16);
	return ((const int8_t *)line)[at];
}

// MULTIPLY defines a product that sums in type T, on blocks of one vector of
// rows by COLS columns.
enum { VECTOR_BYTES = 64, COLS = 8 };
#define MULTIPLY(name, T)                                                                                    \
	static void name(struct op *op) {                                                                        \
		typedef T vector __attribute__((vector_size(VECTOR_BYTES)));                                         \
		const struct product *p = (const struct product *)op;                                                \
		const size_t rows = VECTOR_BYTES / sizeof(T), m = p->m, n = p->n, k = p->k;                          \
		vector *a = aligned_alloc(VECTOR_BYTES, k * sizeof *a);                                              \
		T *b = calloc((n + COLS) * k, sizeof *b);                                                            \
		for (size_t j = 0; j < n; j++)                                                                       \
			for (size_t l = 0; l < k; l++) b[j * k + l] = element(p, op->regions[1], p->transb, l, j);       \
		for (size_t top = 0; top < m; top += rows) {                                                         \
			memset(a, 0, k * sizeof *a);                                                                     \
			for (size_t i = top; i < top + rows && i < m; i++)                                               \
				for (size_t l = 0; l < k; l++) a[l][i - top] = element(p, op->regions[0], p->transa, i, l);  \
			for (size_t left = 0; left < n; left += COLS) {                                                  \
				vector sums[COLS] = {0};                                                                     \
				for (size_t l = 0; l < k; l++) {                                                             \
					_Pragma("GCC unroll 8") for (size_t j = 0; j < COLS; j++) sums[j] += a[l] * b[(left + j) * k + l]; \
				}                                                                                            \
				for (size_t j = left; j < left + COLS && j < n; j++)                                         \
					for (size_t i = top; i < top + rows && i < m; i++) {                                     \
						if (p->fill == CUBLAS_FILL_MODE_LOWER ? i < j : p->fill == CUBLAS_FILL_MODE_UPPER && i > j) continue; \
						T *c = (T *)(op->regions[2].start + j * op->regions[2].pitch) + i;                   \
						T sum = (T)p->alpha * sums[j - left][i - top];                                       \
						*c = p->beta ? sum + (T)p->beta * *c : sum;                                          \
					}                                                                                        \
			}                                                                                                \
		}                                                                                                    \
		free(a);                                                                                             \
		free(b);                                                                                             \
	}
MULTIPLY(multiply_float, float)
MULTIPLY(multiply_double, double)
MULTIPLY(multiply_int, int32_t)

static double scalar(const void *p, cudaDataType type) {
	return type == CUDA_R_64F ? *(const double *)p : type == CUDA_R_32F ? (double)*(const float *)p : *(const int32_t *)p;
}

static bool locate(struct region *r, const void *start, bool transposed, int rows, int cols, int ld, size_t size, size_t align) {
	int length = transposed ? cols : rows, lines = transposed ? rows : cols;
	if (ld < length || (uintptr_t)start % align || ld * size % align) return false;
	*r = (struct region){NULL, length * size, lines, ld * size, false};
	return (r->start = device_bytes((uintptr_t)start, (r->height - 1) * r->pitch + r->width));
}

static bool is_set(const char *variable) { return getenv(variable) && strcmp(getenv(variable), "0"); }

static bool usable(cublasHandle_t handle) {
	if (handle && handle->context && handle->context == current_context()) return true;
	return FAULT(false, "a cuBLAS handle is destroyed, or of another context");
}

static cublasStatus_t queue_product(cublasHandle_t handle, struct product p, const struct signature *s, const void *alpha,
									const void *a, int lda, const void *b, int ldb, const void *beta, void *c, int ldc) {
	const char *name = p.op.function;
	if (!usable(handle)) return CUBLAS_STATUS_NOT_INITIALIZED;
	if (p.transa > CUBLAS_OP_T || p.transb > CUBLAS_OP_T || p.m < 1 || p.n < 1 || p.k < 1)
		return FAULT(CUBLAS_STATUS_INVALID_VALUE, "%s: a bad operation or dimension", name);
	bool int8 = s->operands == CUDA_R_8I;
	if (int8 && (p.transa != CUBLAS_OP_T || p.transb != CUBLAS_OP_N || p.m % 4 || p.k % 4 || ldc % 4))
		return FAULT(CUBLAS_STATUS_NOT_SUPPORTED, "%s: int8 must be TN, with m, k and ldc multiples of 4", name);
	size_t align = int8 ? 4 : s->operand_bytes;
	struct region *r = p.op.regions;
	if (!locate(&r[0], a, p.transa, p.m, p.k, lda, s->operand_bytes, align) ||
		!locate(&r[1], b, p.transb, p.k, p.n, ldb, s->operand_bytes, align) ||
		!locate(&r[2], c, false, p.m, p.n, ldc, s->c_bytes, s->c_bytes))
		return FAULT(CUBLAS_STATUS_INVALID_VALUE, "%s: a matrix is misaligned, longer than its stride or outside device memory", name);
	r[2].written = true;
	if (overlap(r[0], r[2]) || overlap(r[1], r[2])) return FAULT(CUBLAS_STATUS_INVALID_VALUE, "%s: C overlaps an operand", name);
	if (!handle->full_precision) note("fault %s: reduced-precision reductions are allowed", name);

	p.type = s->operands;
	p.alpha = scalar(alpha, s->c);
	p.beta = scalar(beta, s->c);
	p.tf32 = is_set("NVIDIA_TF32_OVERRIDE") || is_set("CUBLAS_EMULATE_SINGLE_PRECISION");
	p.op.kind = COMPUTE;
	p.op.amount = (size_t)p.m * p.k * (p.fill == CUBLAS_FILL_MODE_FULL ? 2 * p.n : p.n + 1);
	p.op.run = int8 ? multiply_int : s->c == CUDA_R_64F ? multiply_double : multiply_float;
	struct op *op = memcpy(malloc(sizeof p), &p, sizeof p);
	return enqueue(handle->stream, op) ? CUBLAS_STATUS_EXECUTION_FAILED : CUBLAS_STATUS_SUCCESS;
}

#define ENTER_BLAS(failure) \
	BEGIN(CONTEXT);         \
	if (status) return failure

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, int m, int n, int k,
							const void *alpha, const void *a, cudaDataType a_type, int lda, const void *b, cudaDataType b_type,
							int ldb, const void *beta, void *c, cudaDataType c_type, int ldc, cublasComputeType_t compute,
							cublasGemmAlgo_t algorithm) {
	ENTER_BLAS(CUBLAS_STATUS_EXECUTION_FAILED);
	struct product p = {{.function = "cublasGemmEx"}, .transa = transa, .transb = transb, CUBLAS_FILL_MODE_FULL, m, n, k};
	for (const struct signature *s = signatures; s < signatures + sizeof signatures / sizeof *s; s++)
		if (a_type == s->operands && b_type == s->operands && c_type == s->c && compute == s->compute &&
			config.capability >= s->capability && algorithm == CUBLAS_GEMM_DEFAULT)
			return queue_product(handle, p, s, alpha, a, lda, b, ldb, beta, c, ldc);
	return FAULT(CUBLAS_STATUS_NOT_SUPPORTED, "cublasGemmEx: types %d, %d, %d, compute type %d, algorithm %d", a_type, b_type,
				 c_type, compute, algorithm);
}

#define SYRK(name, T, signature)                                                                                         \
	cublasStatus_t name(cublasHandle_t handle, cublasFillMode_t fill, cublasOperation_t trans, int n, int k, const T *alpha, \
						const T *a, int lda, const T *beta, T *c, int ldc) {                                             \
		ENTER_BLAS(CUBLAS_STATUS_EXECUTION_FAILED);                                                                      \
		if (fill > CUBLAS_FILL_MODE_UPPER) return FAULT(CUBLAS_STATUS_INVALID_VALUE, #name ": a bad fill mode");         \
		struct product p = {{.function = #name}, .transa = trans, .transb = !trans, fill, n, n, k};                      \
		return queue_product(handle, p, &signatures[signature], alpha, a, lda, a, lda, beta, c, ldc);                    \
	}
SYRK(cublasSsyrk, float, 0)
SYRK(cublasDsyrk, double, 1)

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
	ENTER_BLAS(CUBLAS_STATUS_NOT_INITIALIZED);
	if (!reserve(WORKSPACE_BYTES)) return CUBLAS_STATUS_ALLOC_FAILED;
	*handle = calloc(1, sizeof **handle);
	(*handle)->context = current_context();
	hold("handle", 0);
	return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
	BEGIN(CONTEXT);
	if (!usable(handle)) return CUBLAS_STATUS_NOT_INITIALIZED;
	handle->context = NULL;
	reserve(-WORKSPACE_BYTES);
	drop("handle", 0);
	return status ? CUBLAS_STATUS_NOT_INITIALIZED : CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
	ENTER_BLAS(CUBLAS_STATUS_NOT_INITIALIZED);
	if (!usable(handle)) return CUBLAS_STATUS_NOT_INITIALIZED;
	handle->stream = stream;
	return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
	ENTER_BLAS(CUBLAS_STATUS_NOT_INITIALIZED);
	if (!usable(handle)) return CUBLAS_STATUS_NOT_INITIALIZED;
	handle->full_precision = mode == (CUBLAS_DEFAULT_MATH | CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
	return CUBLAS_STATUS_SUCCESS;
}

static const char *describe(cublasStatus_t status, bool by_name) {
#define STATUS(name, meaning) \
	if (status == name) return by_name ? #name : meaning
	STATUS(CUBLAS_STATUS_NOT_INITIALIZED, "the library was not initialized");
	STATUS(CUBLAS_STATUS_ALLOC_FAILED, "the resource allocation failed");
	STATUS(CUBLAS_STATUS_INVALID_VALUE, "an unsupported value or parameter was passed to the function");
	STATUS(CUBLAS_STATUS_EXECUTION_FAILED, "the function failed to launch on the GPU");
	STATUS(CUBLAS_STATUS_NOT_SUPPORTED, "the requested functionality is not supported");
	return "unknown";
}

const char *cublasGetStatusName(cublasStatus_t status) { return describe(status, true); }

const char *cublasGetStatusString(cublasStatus_t status) { return describe(status, false); }
