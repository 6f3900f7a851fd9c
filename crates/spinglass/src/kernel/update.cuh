// As update.rs has it. With one element each, the threads of an update would take longer to start
// than to run.
constexpr uint32_t ELEMENTS = 4;

// This thread's elements of a vector of `len`, in registers, so that their loads overlap.
struct Elements {
  float own[ELEMENTS];

  __device__ static size_t place(uint32_t n) {
    return (size_t(blockIdx.x) * ELEMENTS + n) * BLOCK + threadIdx.x;
  }

  template <class Vector> __device__ Elements(Vector vector, size_t len) {
    for (uint32_t n = 0; n < ELEMENTS; n++) own[n] = place(n) < len ? float(vector[place(n)]) : 0;
  }

  __device__ float &operator[](uint32_t n) { return own[n]; }

  __device__ void store(Out<float> vector, size_t len) const {
    for (uint32_t n = 0; n < ELEMENTS; n++) {
      if (place(n) < len) vector[place(n)] = own[n];
    }
  }
};
