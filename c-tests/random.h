/* What the seeded random tests share. Ranks that start from the same state make the same choices. */
#ifndef RANDOM_H
#define RANDOM_H
#include "check.h"

typedef uint32_t u32;
typedef uint64_t u64;

#define EACH(i, n) for (int i = 0; i < (n); i++)

/* SplitMix64, which also serves as a hash. */
static inline u64 mix(u64 x)
{
    x += 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
}

/* Advances the state, and returns a number below `bound`. */
static inline u32 pick(u64 *state, u32 bound) { return (*state = mix(*state)) % bound; }
#endif
