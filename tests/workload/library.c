/* Built several times over, with the function SPIN at the same address under different names. */

static inline __attribute__((always_inline)) unsigned stir(unsigned value)
{
    return value * 2654435761U + (value >> 7);
}

unsigned SPIN(unsigned rounds);

unsigned SPIN(unsigned rounds)
{
    unsigned value = rounds;
    while (rounds--)
        value = stir(value);
    return value;
}
