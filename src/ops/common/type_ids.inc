/* For kernels that are told a mivox_type at run time. */
enum { TYPE_u8, TYPE_i8, TYPE_u16, TYPE_i16, TYPE_u32, TYPE_i32, TYPE_f32, TYPE_f64 };
