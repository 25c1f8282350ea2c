! The attribute calls of one class of object, for attributes.F90. CALL(name) is the class's call,
! OBJECT a handle of it, and DUPLICATE, if the class has one, copies OBJECT to COPY.
    call CALL(create_keyval)(CALL(DUP_FN), CALL(NULL_DELETE_FN), shared_key, 0_ak, ierr)
    call CALL(create_keyval)(CALL(NULL_COPY_FN), CALL(NULL_DELETE_FN), private_key, 0_ak, ierr)
    call CALL(create_keyval)(COPIER, DELETER, own_key, state, ierr)
    call CALL(get_attr)(OBJECT, own_key, value, found, ierr)
    CHECK(.not. found)
    call CALL(set_attr)(OBJECT, shared_key, -huge(value), ierr)
    call CALL(set_attr)(OBJECT, private_key, 2_ak, ierr)
    call CALL(set_attr)(OBJECT, own_key, 30_ak, ierr)
    call CALL(get_attr)(OBJECT, private_key, value, found, ierr)
    CHECK(found .and. value == 2)
    expected_object = AS_INTEGER(OBJECT)
#ifdef DUPLICATE
    call DUPLICATE(OBJECT, COPY, ierr)
    call CALL(get_attr)(COPY, shared_key, value, found, ierr)
    CHECK(found .and. value == -huge(value))
    call CALL(get_attr)(COPY, private_key, value, found, ierr)
    CHECK(.not. found)
    call CALL(get_attr)(COPY, own_key, value, found, ierr)
    CHECK(found .and. value == 31)
    expected_object = AS_INTEGER(COPY)
    call CALL(free)(COPY, ierr)
    CHECK(last_deleted == 31)
    expected_object = AS_INTEGER(OBJECT)
#undef DUPLICATE
#undef COPY
#endif
    call CALL(delete_attr)(OBJECT, own_key, ierr)
    CHECK(last_deleted == 30)
    last_deleted = 0
    call CALL(free_keyval)(shared_key, ierr)
    call CALL(free_keyval)(private_key, ierr)
    call CALL(free_keyval)(own_key, ierr)
    CHECK(own_key == MPI_KEYVAL_INVALID)
#undef CALL
#undef OBJECT
#undef COPIER
#undef DELETER
