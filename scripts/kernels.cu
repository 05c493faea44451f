// Kernels whose metrics can be worked out from their source. gpu_check.py holds the answers.
// Every launch has THREADS threads. Volatile accesses and PTX keep the compiler from changing the counts.
#include <cstdio>

constexpr int BLOCK = 256, BLOCKS = 1024, THREADS = BLOCK * BLOCKS, STEPS = 64, STRIDE = 8, SLOTS = 16;

__device__ __forceinline__ int thread() { return blockIdx.x * BLOCK + threadIdx.x; }

extern "C" __global__ void coalesced(const float* in, float* out) { out[thread()] = in[thread()]; }
extern "C" __global__ void strided(const float* in, float* out) { out[thread()] = in[thread() * STRIDE]; }
extern "C" __global__ void misaligned(const float* in, float* out) { out[thread()] = in[thread() + 1]; }

// One conflict-free store, then one load in which WAYS lanes meet in each bank used.
template <int WAYS>
__device__ __forceinline__ void banks(float* out) {
    __shared__ volatile float tile[32 * 32];
    tile[threadIdx.x] = threadIdx.x;
    __syncthreads();
    out[thread()] = tile[threadIdx.x % 32 * WAYS];
}
extern "C" __global__ void banks_1(float* out) { banks<1>(out); }
extern "C" __global__ void banks_2(float* out) { banks<2>(out); }
extern "C" __global__ void banks_8(float* out) { banks<8>(out); }
extern "C" __global__ void banks_32(float* out) { banks<32>(out); }

// Half of each warp runs a loop that dwarfs the rest of the kernel.
extern "C" __global__ void divergent(float* out, int rounds) {
    float x = threadIdx.x;
    if (threadIdx.x % 2) {
#pragma unroll 1
        for (int i = 0; i < rounds; ++i) asm volatile("fma.rn.f32 %0, %0, %0, %0;" : "+f"(x));
    }
    out[thread()] = x;
}

// Every warp takes both sides of one branch. The sides differ enough that the compiler keeps it.
extern "C" __global__ void if_else(float* out) {
    float x = threadIdx.x;
    if (threadIdx.x % 2) {
        _Pragma("unroll") for (int i = 0; i < STEPS; ++i) asm volatile("sqrt.approx.f32 %0, %0;" : "+f"(x));
    } else {
        _Pragma("unroll") for (int i = 0; i < STEPS; ++i) asm volatile("sin.approx.f32 %0, %0;" : "+f"(x));
    }
    out[thread()] = x;
}

// The second shared load and the first store are predicated off in every thread.
extern "C" __global__ void predicated_off(float* out, int never) {
    __shared__ float tile[BLOCK];
    tile[threadIdx.x] = threadIdx.x;
    __syncthreads();
    float x = tile[threadIdx.x ^ 1];
    if (threadIdx.x == never) x += tile[threadIdx.x ^ 2];
    if (threadIdx.x == never - 1) out[THREADS] = 0;
    out[thread()] = x;
}

// Bit operations alone, to show in which of ncu's classes of instructions they count.
extern "C" __global__ void bits(unsigned* data) {
    unsigned x = data[thread()];
    _Pragma("unroll") for (int i = 0; i < STEPS; ++i) asm volatile("popc.b32 %0, %0;" : "+r"(x));
    data[thread()] = x;
}

// Each of these FMAs works on two halves.
extern "C" __global__ void fp16_packed(unsigned* data) {
    unsigned x = data[thread()], y = data[thread() + THREADS];
    _Pragma("unroll") for (int i = 0; i < STEPS; ++i) asm volatile("fma.rn.f16x2 %0, %0, %1, %1;" : "+r"(x) : "r"(y));
    data[thread()] = x;
}

#define ARITHMETIC(name, type, ptx, constraint)                                                    \
    extern "C" __global__ void name(type* data) {                                                  \
        type x = data[thread()], y = data[thread() + THREADS];                                     \
        _Pragma("unroll") for (int i = 0; i < STEPS; ++i) {                                        \
            asm volatile("add.rn." ptx " %0, %0, %1;" : "+" constraint(x) : constraint(y));        \
            asm volatile("mul.rn." ptx " %0, %0, %1;" : "+" constraint(x) : constraint(y));        \
            asm volatile("fma.rn." ptx " %0, %0, %1, %1;" : "+" constraint(x) : constraint(y));    \
        }                                                                                          \
        data[thread()] = x;                                                                        \
    }
ARITHMETIC(fp16, unsigned short, "f16", "h")
ARITHMETIC(fp32, float, "f32", "f")
ARITHMETIC(fp64, double, "f64", "d")

// An atomic whose result is used, a reduction, and a shared atomic. Lanes use addresses of their own.
extern "C" __global__ void atomics(int* data, int* out) {
    __shared__ int cells[BLOCK];
    cells[threadIdx.x] = threadIdx.x;
    __syncthreads();
    int seen = atomicAdd(&data[thread()], 1);
    asm volatile("red.global.add.s32 [%0], 1;" ::"l"(__cvta_generic_to_global(&data[thread() + THREADS])) : "memory");
    out[thread()] = atomicAdd(&cells[threadIdx.x], seen);
}

// An index that is known only at run time forces the array into local memory.
extern "C" __global__ void local(float* out, int slot) {
    float slots[SLOTS];
#pragma unroll
    for (int i = 0; i < SLOTS; ++i) slots[i] = threadIdx.x + i;
    out[thread()] = slots[slot];
}

extern "C" __global__ void async_copy(const float* in, float* out) {
#if __CUDA_ARCH__ >= 800
    __shared__ float tile[BLOCK];
    unsigned target = __cvta_generic_to_shared(&tile[threadIdx.x]);
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;\n\tcp.async.wait_all;" ::"r"(target),
                 "l"(__cvta_generic_to_global(&in[thread()]))
                 : "memory");
    out[thread()] = tile[threadIdx.x];
#endif
}

// The same with 16 bytes for each thread, and past L1.
extern "C" __global__ void async_bypass(const float4* in, float* out) {
#if __CUDA_ARCH__ >= 800
    __shared__ float4 tile[BLOCK];
    unsigned target = __cvta_generic_to_shared(&tile[threadIdx.x]);
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;\n\tcp.async.wait_all;" ::"r"(target),
                 "l"(__cvta_generic_to_global(&in[thread()]))
                 : "memory");
    out[thread()] = tile[threadIdx.x].x;
#endif
}

int main() {
    float *in = nullptr, *out = nullptr;
    const size_t bytes = sizeof(float) * THREADS * STRIDE;
    cudaMalloc(&in, bytes);
    cudaMalloc(&out, bytes);
    cudaMemset(in, 0, bytes);
    cudaMemset(out, 0, bytes);
    coalesced<<<BLOCKS, BLOCK>>>(in, out);
    strided<<<BLOCKS, BLOCK>>>(in, out);
    misaligned<<<BLOCKS, BLOCK>>>(in, out);
    banks_1<<<BLOCKS, BLOCK>>>(out);
    banks_2<<<BLOCKS, BLOCK>>>(out);
    banks_8<<<BLOCKS, BLOCK>>>(out);
    banks_32<<<BLOCKS, BLOCK>>>(out);
    divergent<<<BLOCKS, BLOCK>>>(out, 1000);
    if_else<<<BLOCKS, BLOCK>>>(out);
    predicated_off<<<BLOCKS, BLOCK>>>(out, -1);
    bits<<<BLOCKS, BLOCK>>>(reinterpret_cast<unsigned*>(in));
    fp16_packed<<<BLOCKS, BLOCK>>>(reinterpret_cast<unsigned*>(in));
    fp16<<<BLOCKS, BLOCK>>>(reinterpret_cast<unsigned short*>(in));
    fp32<<<BLOCKS, BLOCK>>>(in);
    fp64<<<BLOCKS, BLOCK>>>(reinterpret_cast<double*>(in));
    atomics<<<BLOCKS, BLOCK>>>(reinterpret_cast<int*>(in), reinterpret_cast<int*>(out));
    local<<<BLOCKS, BLOCK>>>(out, 3);
    async_copy<<<BLOCKS, BLOCK>>>(in, out);
    async_bypass<<<BLOCKS, BLOCK>>>(reinterpret_cast<float4*>(in), out);
    cudaError_t status = cudaDeviceSynchronize();
    if (status == cudaSuccess) status = cudaGetLastError();
    if (status != cudaSuccess) fprintf(stderr, "%s\n", cudaGetErrorString(status));
    return status != cudaSuccess;
}
