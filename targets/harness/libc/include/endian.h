/* Every board is little-endian. */
#ifndef LEAKBENCH_ENDIAN_H
#define LEAKBENCH_ENDIAN_H

#include <stdint.h>

#define __LITTLE_ENDIAN 1234
#define __BIG_ENDIAN 4321
#define __BYTE_ORDER __LITTLE_ENDIAN
#define LITTLE_ENDIAN __LITTLE_ENDIAN
#define BIG_ENDIAN __BIG_ENDIAN
#define BYTE_ORDER __BYTE_ORDER

#define htobe16 __builtin_bswap16
#define htobe32 __builtin_bswap32
#define htobe64 __builtin_bswap64
#define be16toh htobe16
#define be32toh htobe32
#define be64toh htobe64
#define htole16(value) ((uint16_t)(value))
#define htole32(value) ((uint32_t)(value))
#define htole64(value) ((uint64_t)(value))
#define le16toh htole16
#define le32toh htole32
#define le64toh htole64

#endif
