/* Reduction kernels for the floating-point types that Rust lacks. kernel/mod.rs has their contract. */

#include <float.h>
#include <stddef.h>
#include <string.h>

#pragma GCC visibility push(hidden)

#define KERNEL(name) void name(const char *left, const char *right, char *result, size_t count)

/* Matches `Extended` in table.rs. */
struct kernels {
    KERNEL((*sum));
    KERNEL((*prod));
    KERNEL((*min));
    KERNEL((*max));
    KERNEL((*complex_sum));
    KERNEL((*complex_prod));
    KERNEL((*minloc));
    KERNEL((*maxloc));
};

#define ELEMENTWISE(T, name, expression)                                        \
    static KERNEL(T##_##name) {                                                 \
        for (size_t at = 0; at < count * sizeof(T); at += sizeof(T)) {          \
            T a = T##_load(left + at), b = T##_load(right + at);                \
            T##_store(result + at, expression);                                 \
        }                                                                       \
    }

/* Only `used` bytes of a T hold its value. The others are zeroed, so equal results have equal bits. */
#define ARITHMETIC(T, used)                                                                \
    static T T##_load(const char *from) {                                                  \
        T value;                                                                           \
        memcpy(&value, from, sizeof value);                                                \
        return value;                                                                      \
    }                                                                                      \
    static void T##_store(char *to, T value) {                                             \
        memset(to, 0, sizeof value);                                                       \
        memcpy(to, &value, used);                                                          \
    }                                                                                      \
    ELEMENTWISE(T, sum, a + b)                                                             \
    ELEMENTWISE(T, prod, a * b)                                                            \
    ELEMENTWISE(T, min, a < b ? a : b)                                                     \
    ELEMENTWISE(T, max, a > b ? a : b)                                                     \
    static KERNEL(T##_complex_sum) { T##_sum(left, right, result, 2 * count); }            \
    static KERNEL(T##_complex_prod) {                                                      \
        for (size_t at = 0; at < 2 * count * sizeof(T); at += 2 * sizeof(T)) {             \
            T a = T##_load(left + at), b = T##_load(left + at + sizeof(T));                \
            T c = T##_load(right + at), d = T##_load(right + at + sizeof(T));              \
            T##_store(result + at, a * c - b * d);                                         \
            T##_store(result + at + sizeof(T), a * d + b * c);                             \
        }                                                                                  \
    }

#define ARITHMETIC_KERNELS(T) T##_sum, T##_prod, T##_min, T##_max, T##_complex_sum, T##_complex_prod

typedef long double long_double;
ARITHMETIC(long_double, LDBL_MANT_DIG == 64 ? 10 : sizeof(long_double))

struct pair {
    long double value;
    int index;
};

static void locate(const char *left, const char *right, char *result, size_t count, int max) {
    const size_t index = offsetof(struct pair, index);
    for (size_t at = 0; at < count * sizeof(struct pair); at += sizeof(struct pair)) {
        struct pair a = {long_double_load(left + at), 0}, b = {long_double_load(right + at), 0};
        memcpy(&a.index, left + at + index, sizeof a.index);
        memcpy(&b.index, right + at + index, sizeof b.index);
        int better = max ? a.value > b.value : a.value < b.value;
        const struct pair *winner = better || (a.value == b.value && a.index < b.index) ? &a : &b;
        long_double_store(result + at, winner->value);
        memcpy(result + at + index, &winner->index, sizeof winner->index);
    }
}

static KERNEL(minloc) { locate(left, right, result, count, 0); }
static KERNEL(maxloc) { locate(left, right, result, count, 1); }

const struct kernels fastbox_long_double_kernels = {ARITHMETIC_KERNELS(long_double), minloc, maxloc};

/* gfortran's REAL*16. */
#if defined(__x86_64__) || defined(__i386__)
typedef __float128 quad;
ARITHMETIC(quad, sizeof(quad))
const struct kernels fastbox_quad_kernels = {ARITHMETIC_KERNELS(quad), NULL, NULL};
#elif __SIZEOF_LONG_DOUBLE__ == 16
const struct kernels fastbox_quad_kernels = {ARITHMETIC_KERNELS(long_double), NULL, NULL};
#else
const struct kernels fastbox_quad_kernels = {0};
#endif
