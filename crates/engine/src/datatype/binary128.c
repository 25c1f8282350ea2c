/* Converts long double to and from IEEE binary128, in the machine's byte order, at any alignment. */

#include <float.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

#pragma GCC visibility push(hidden)

/* For the test of the sizes that the Rust side assumes. */
const unsigned char fastbox_long_double_layout[2] = {sizeof(long double), _Alignof(long double)};

#if LDBL_MANT_DIG == 113
typedef long double binary128;
#define widen(x) (x)
#define narrow(x) (x)
#elif LDBL_MANT_DIG > DBL_MANT_DIG
typedef __float128 binary128;
#define widen(x) ((binary128)(x))
#define narrow(x) ((long double)(x))
#else
/* long double is double, and the compiler has no wider type. */
typedef struct {
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    uint64_t high, low;
#else
    uint64_t low, high;
#endif
} binary128;

enum { BIAS = 16383, NOT_FINITE = 0x7fff, HIGH_FRACTION_BITS = 48 };

static binary128 widen(double x) {
    int exponent = 0;
    uint64_t fraction = 0; /* left-aligned, without the leading one */
    if (!isfinite(x)) {
        exponent = NOT_FINITE;
        fraction = isnan(x) ? UINT64_C(1) << 63 : 0;
    } else if (x != 0) {
        fraction = (uint64_t)ldexp(frexp(fabs(x), &exponent), 64) << 1;
        exponent += BIAS - 1;
    }
    uint64_t top = (signbit(x) ? 0x8000u : 0) | (unsigned)exponent;
    return (binary128){.high = top << HIGH_FRACTION_BITS | fraction >> 16, .low = fraction << HIGH_FRACTION_BITS};
}

static double narrow(binary128 x) {
    int exponent = (x.high >> HIGH_FRACTION_BITS) & NOT_FINITE;
    /* The last bit stands for all those dropped, so that the cast below rounds correctly. */
    uint64_t fraction = (x.high << 16 >> 1) | x.low >> 49 | (x.low << 15 != 0);
    double magnitude = exponent == NOT_FINITE ? (fraction ? NAN : INFINITY)
                                              : ldexp((double)(UINT64_C(1) << 63 | fraction), exponent - BIAS - 63);
    return x.high >> 63 ? -magnitude : magnitude;
}
#endif

void fastbox_long_double_to_binary128(const void *from, void *to) {
    long double native;
    memcpy(&native, from, sizeof native);
    binary128 external = widen(native);
    memcpy(to, &external, sizeof external);
}

void fastbox_long_double_from_binary128(const void *from, void *to) {
    binary128 external;
    memcpy(&external, from, sizeof external);
    long double native = narrow(external);
    /* The x87 format leaves bytes unused. */
    memset(to, 0, sizeof native);
    memcpy(to, &native, LDBL_MANT_DIG == 64 ? 10 : sizeof native);
}
