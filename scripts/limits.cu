// Kernels that are each built to run into one limit on any GPU. gpu_check.py holds the answers.
#include <cstdio>

constexpr int BLOCK = 256, BLOCKS = 8192, ROUNDS = 4096, HOPS = 256;
constexpr size_t BYTES = size_t{1} << 30;  // several times the largest L2
constexpr unsigned WORDS = BYTES / sizeof(unsigned);

__device__ __forceinline__ unsigned thread() { return blockIdx.x * blockDim.x + threadIdx.x; }

// DRAM: wide, coalesced accesses, and no byte twice.
extern "C" __global__ void stream(const float4* in, float4* out) { out[thread()] = in[thread()]; }

// Compute: four independent chains of FMAs, and one store.
__device__ __forceinline__ void chains(float* out, float y) {
    float x[4] = {y, y + 1, y + 2, y + threadIdx.x};
#pragma unroll 64
    for (int i = 0; i < 4 * ROUNDS; ++i) asm volatile("fma.rn.f32 %0, %0, %1, %1;" : "+f"(x[i % 4]) : "f"(y));
    out[thread()] = x[0] + x[1] + x[2] + x[3];
}
extern "C" __global__ void arithmetic(float* out, float y) { chains(out, y); }

// The grid: the same work in a single block.
extern "C" __global__ void one_block(float* out, float y) { chains(out, y); }

// L1: all 32 lanes meet in one bank of shared memory, in every load.
extern "C" __global__ void conflicts(float* out) {
    __shared__ volatile float tile[32 * 32];
    for (int i = threadIdx.x; i < 32 * 32; i += BLOCK) tile[i] = i;
    __syncthreads();
    float sum = 0;
    for (int i = 0; i < HOPS; ++i) sum += tile[threadIdx.x % 32 * 32 + i % 32];
    out[thread()] = sum;
}

// Latency: each load waits for the one before, and shared memory leaves room for only a few warps on an SM.
extern "C" __global__ void chase(const unsigned* zeros, unsigned* out) {
    __shared__ volatile unsigned ballast[12 * 1024];
    ballast[threadIdx.x] = blockIdx.x;
    unsigned at = ballast[threadIdx.x];
#pragma unroll 1
    for (int i = 0; i < HOPS; ++i) at = (at * 1664525 + 1013904223 + zeros[at]) % WORDS;
    out[thread()] = at;
}

int main() {
    void *in = nullptr, *out = nullptr;
    cudaMalloc(&in, BYTES);
    cudaMalloc(&out, BYTES);
    cudaMemset(in, 0, BYTES);
    stream<<<BYTES / sizeof(float4) / BLOCK, BLOCK>>>(static_cast<float4*>(in), static_cast<float4*>(out));
    arithmetic<<<BLOCKS, BLOCK>>>(static_cast<float*>(out), 0.5f);
    one_block<<<1, BLOCK>>>(static_cast<float*>(out), 0.5f);
    conflicts<<<BLOCKS, BLOCK>>>(static_cast<float*>(out));
    chase<<<BLOCKS, 32>>>(static_cast<unsigned*>(in), static_cast<unsigned*>(out));
    cudaError_t status = cudaDeviceSynchronize();
    if (status == cudaSuccess) status = cudaGetLastError();
    if (status != cudaSuccess) fprintf(stderr, "%s\n", cudaGetErrorString(status));
    return status != cudaSuccess;
}
