/* Every window that has a sorting network, for the key type KEY. See mv_network_planes. */
#define SIDE 3
#define PLANES 0
#include "ops/median/networks_block.inc"
#define PLANES 1
#include "ops/median/networks_block.inc"
#define PLANES 3
#include "ops/median/networks_block.inc"
#undef SIDE

#define SIDE 5
#define PLANES 0
#include "ops/median/networks_block.inc"
#define PLANES 1
#include "ops/median/networks_block.inc"
#define PLANES 3
#include "ops/median/networks_block.inc"
#define PLANES 5
#include "ops/median/networks_block.inc"
#undef SIDE

#define SIDE 7
#define PLANES 0
#include "ops/median/networks_block.inc"
#define PLANES 1
#include "ops/median/networks_block.inc"
#undef SIDE

#undef KEY
