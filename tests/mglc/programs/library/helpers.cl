uint my_index(void) { return get_global_id(0); }
