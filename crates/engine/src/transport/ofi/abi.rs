//! The part of libfabric's ABI that the transport uses, under the C names.
//!
//! libfabric only ever appends to its structures, so those that it allocates are declared only as far as
//! the last field that we touch. A test compares every value and offset with the installed headers.
#![allow(non_camel_case_types)]
#![allow(dead_code, reason = "unused fields give the others their offsets")]

use std::ffi::{c_char, c_int, c_void};

/// The oldest libfabric that works.
pub const OLDEST_VERSION: u32 = 1 << 16 | 9;
/// The interface version that we ask for where the library has it. From this one on, EFA uses RDMA by default.
pub const WANTED_VERSION: u32 = 1 << 16 | 18;

macro_rules! constants {
    ($($name:ident: $type:ty = $value:expr;)*) => {
        $(pub const $name: $type = $value;)*
        #[cfg(test)]
        const CONSTANTS: &[(&str, u64)] = &[$((stringify!($name), $name as u64)),*];
    };
}

constants! {
    FI_MSG: u64 = 1 << 1;
    FI_RMA: u64 = 1 << 2;
    FI_TAGGED: u64 = 1 << 3;
    FI_READ: u64 = 1 << 8;
    FI_WRITE: u64 = 1 << 9;
    FI_RECV: u64 = 1 << 10;
    FI_SEND: u64 = 1 << 11;
    FI_REMOTE_READ: u64 = 1 << 12;
    FI_REMOTE_WRITE: u64 = 1 << 13;
    FI_COMPLETION: u64 = 1 << 24;
    FI_DELIVERY_COMPLETE: u64 = 1 << 28;
    FI_REMOTE_COMM: u64 = 1 << 52;
    FI_CONTEXT: u64 = 1 << 59;
    FI_CONTEXT2: u64 = 1 << 52;
    FI_ADDR_UNSPEC: u64 = u64::MAX;
    FI_MR_LOCAL: c_int = 1 << 2;
    FI_MR_VIRT_ADDR: c_int = 1 << 4;
    FI_MR_ALLOCATED: c_int = 1 << 5;
    FI_MR_PROV_KEY: c_int = 1 << 6;
    FI_MR_ENDPOINT: c_int = 1 << 9;
    FI_EP_RDM: c_int = 3;
    FI_THREAD_DOMAIN: c_int = 3;
    FI_PROGRESS_MANUAL: c_int = 2;
    FI_RM_ENABLED: c_int = 2;
    FI_CQ_FORMAT_MSG: c_int = 2;
    FI_WAIT_NONE: c_int = 0;
    FI_WAIT_FD: c_int = 3;
    FI_GETWAIT: c_int = 5;
    FI_ENABLE: c_int = 6;
    FI_EAGAIN: c_int = crate::sys::errno::EAGAIN;
    FI_EAVAIL: c_int = 259;
    FI_ETRUNC: c_int = 265;
    FI_SOCKADDR_IN: u32 = 2;
    FI_SOCKADDR_IN6: u32 = 3;
    FI_LINK_DOWN: c_int = 1;
}

macro_rules! structures {
    ($($name:ident { $($field:ident: $type:ty,)* })*) => {
        $(#[repr(C)]
        pub struct $name { $(pub $field: $type,)* })*
        #[cfg(test)]
        const OFFSETS: &[(&str, &str, usize)] =
            &[$($((stringify!($name), stringify!($field), std::mem::offset_of!($name, $field)),)*)*];
    };
}

/// A pointer that we never follow, or follow only through libfabric.
pub type Opaque = *mut c_void;

structures! {
    fi_info {
        next: *mut fi_info, caps: u64, mode: u64, addr_format: u32, src_addrlen: usize, dest_addrlen: usize,
        src_addr: Opaque, dest_addr: Opaque, handle: Opaque, tx_attr: *mut fi_tx_attr, rx_attr: Opaque,
        ep_attr: *mut fi_ep_attr, domain_attr: *mut fi_domain_attr, fabric_attr: *mut fi_fabric_attr,
        nic: *mut fid_nic,
    }
    fi_tx_attr { caps: u64, mode: u64, op_flags: u64, msg_order: u64, comp_order: u64, inject_size: usize, }
    fi_ep_attr { r#type: c_int, protocol: u32, protocol_version: u32, max_msg_size: usize, }
    fi_domain_attr {
        domain: Opaque, name: *const c_char, threading: c_int, control_progress: c_int, data_progress: c_int,
        resource_mgmt: c_int, av_type: c_int, mr_mode: c_int, mr_key_size: usize,
    }
    fi_fabric_attr { fabric: Opaque, name: *const c_char, prov_name: *const c_char, }
    fi_link_attr { address: Opaque, mtu: usize, speed: usize, state: c_int, }

    fi_av_attr {
        r#type: c_int, rx_ctx_bits: c_int, count: usize, ep_per_node: usize, name: Opaque, map_addr: Opaque,
        flags: u64,
    }
    fi_cq_attr {
        size: usize, flags: u64, format: c_int, wait_obj: c_int, signaling_vector: c_int, wait_cond: c_int,
        wait_set: Opaque,
    }
    fi_cq_msg_entry { op_context: Opaque, flags: u64, len: usize, }
    fi_cq_err_entry {
        op_context: Opaque, flags: u64, len: usize, buf: Opaque, data: u64, tag: u64, olen: usize, err: c_int,
        prov_errno: c_int, err_data: Opaque, err_data_size: usize, src_addr: u64,
    }
    fi_context2 { internal: [usize; 8], }
    iovec { iov_base: Opaque, iov_len: usize, }
    fi_rma_iov { addr: u64, len: usize, key: u64, }
    fi_msg_rma {
        msg_iov: *const iovec, desc: *const Opaque, iov_count: usize, addr: u64, rma_iov: *const fi_rma_iov,
        rma_iov_count: usize, context: Opaque, data: u64,
    }

    fid { fclass: usize, context: Opaque, ops: *const fi_ops, }
    fid_fabric { fid: fid, ops: *const fi_ops_fabric, }
    fid_domain { fid: fid, ops: *const fi_ops_domain, mr: *const fi_ops_mr, }
    fid_av { fid: fid, ops: *const fi_ops_av, }
    fid_cq { fid: fid, ops: *const fi_ops_cq, }
    fid_mr { fid: fid, mem_desc: Opaque, key: u64, }
    fid_nic { fid: fid, device_attr: Opaque, bus_attr: Opaque, link_attr: *mut fi_link_attr, }
    fid_ep {
        fid: fid, ops: Opaque, cm: *const fi_ops_cm, msg: *const fi_ops_msg, rma: *const fi_ops_rma,
        tagged: *const fi_ops_tagged,
    }

    fi_ops {
        size: usize,
        close: unsafe extern "C" fn(*mut fid) -> c_int,
        bind: unsafe extern "C" fn(*mut fid, *mut fid, u64) -> c_int,
        control: unsafe extern "C" fn(*mut fid, c_int, Opaque) -> c_int,
    }
    fi_ops_fabric {
        size: usize,
        domain: unsafe extern "C" fn(*mut fid_fabric, *mut fi_info, *mut *mut fid_domain, Opaque) -> c_int,
        passive_ep: Opaque, eq_open: Opaque, wait_open: Opaque,
        trywait: unsafe extern "C" fn(*mut fid_fabric, *mut *mut fid, c_int) -> c_int,
    }
    fi_ops_domain {
        size: usize,
        av_open: unsafe extern "C" fn(*mut fid_domain, *mut fi_av_attr, *mut *mut fid_av, Opaque) -> c_int,
        cq_open: unsafe extern "C" fn(*mut fid_domain, *mut fi_cq_attr, *mut *mut fid_cq, Opaque) -> c_int,
        endpoint: unsafe extern "C" fn(*mut fid_domain, *mut fi_info, *mut *mut fid_ep, Opaque) -> c_int,
    }
    fi_ops_mr {
        size: usize,
        reg: unsafe extern "C" fn(*mut fid, Opaque, usize, u64, u64, u64, u64, *mut *mut fid_mr, Opaque) -> c_int,
    }
    fi_ops_av {
        size: usize,
        insert: unsafe extern "C" fn(*mut fid_av, *const u8, usize, *mut u64, u64, Opaque) -> c_int,
    }
    fi_ops_cq {
        size: usize,
        read: unsafe extern "C" fn(*mut fid_cq, *mut fi_cq_msg_entry, usize) -> isize,
        readfrom: Opaque,
        readerr: unsafe extern "C" fn(*mut fid_cq, *mut fi_cq_err_entry, u64) -> isize,
        sread: Opaque, sreadfrom: Opaque, signal: Opaque,
        strerror: unsafe extern "C" fn(*mut fid_cq, c_int, Opaque, *mut c_char, usize) -> *const c_char,
    }
    fi_ops_cm {
        size: usize, setname: Opaque,
        getname: unsafe extern "C" fn(*mut fid, *mut u8, *mut usize) -> c_int,
    }
    fi_ops_msg {
        size: usize,
        recv: unsafe extern "C" fn(*mut fid_ep, Opaque, usize, Opaque, u64, Opaque) -> isize,
        recvv: Opaque, recvmsg: Opaque,
        send: unsafe extern "C" fn(*mut fid_ep, Opaque, usize, Opaque, u64, Opaque) -> isize,
        sendv: Opaque, sendmsg: Opaque,
        inject: unsafe extern "C" fn(*mut fid_ep, Opaque, usize, u64) -> isize,
    }
    fi_ops_rma {
        size: usize,
        read: unsafe extern "C" fn(*mut fid_ep, Opaque, usize, Opaque, u64, u64, u64, Opaque) -> isize,
        readv: Opaque, readmsg: Opaque, write: Opaque, writev: Opaque,
        writemsg: unsafe extern "C" fn(*mut fid_ep, *const fi_msg_rma, u64) -> isize,
    }
    fi_ops_tagged {
        size: usize,
        recv: unsafe extern "C" fn(*mut fid_ep, Opaque, usize, Opaque, u64, u64, u64, Opaque) -> isize,
        recvv: Opaque, recvmsg: Opaque,
        send: unsafe extern "C" fn(*mut fid_ep, Opaque, usize, Opaque, u64, u64, Opaque) -> isize,
    }
}

#[cfg(all(test, not(loom)))]
#[test]
fn values_and_offsets_agree_with_the_installed_headers() {
    use std::io::Write;
    use std::process::{Command, Stdio};

    let mut source = ["cm", "rma", "tagged"].map(|name| format!("#include <rdma/fi_{name}.h>\n")).concat();
    let mut demand = |claim: String| source += &format!("_Static_assert({claim}, \"{claim}\");\n");
    CONSTANTS.iter().for_each(|(name, value)| demand(format!("{name} == {value}ull")));
    // Older headers lack the last field of an error entry.
    for (name, field, offset) in OFFSETS.iter().filter(|it| (it.0, it.1) != ("fi_cq_err_entry", "src_addr")) {
        demand(format!("offsetof(struct {name}, {}) == {offset}", field.trim_start_matches("r#")));
    }
    demand(format!("sizeof(struct fi_av_attr) == {}", size_of::<fi_av_attr>()));
    demand(format!("sizeof(struct fi_cq_attr) == {}", size_of::<fi_cq_attr>()));
    demand(format!("sizeof(struct fi_cq_msg_entry) == {}", size_of::<fi_cq_msg_entry>()));
    demand(format!("sizeof(struct fi_cq_err_entry) <= {}", size_of::<fi_cq_err_entry>()));
    demand(format!("sizeof(struct fi_context2) == {}", size_of::<fi_context2>()));

    let mut compiler =
        Command::new("cc").args(["-fsyntax-only", "-xc", "-"]).stdin(Stdio::piped()).spawn().unwrap();
    compiler.stdin.take().unwrap().write_all(source.as_bytes()).unwrap();
    assert!(compiler.wait().unwrap().success(), "the headers come with Debian's libfabric-dev");
}
