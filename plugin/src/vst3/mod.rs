//! The VST3 entry points.
//!
//! These stand in for `nice_export_vst3!`, so that hosts get a [`Component`] and not the stock
//! wrapper, which it mends.

#![allow(non_snake_case)]

mod component;

use std::ffi::c_void;

use nice_plug::wrapper::vst3::PluginInfo;
use nice_plug::wrapper::vst3::vst3::{Class, ComWrapper, Steinberg::*};

use crate::Unbraid;
use component::Component;

struct Factory(PluginInfo);

impl Class for Factory {
    type Interfaces = (IPluginFactory, IPluginFactory2, IPluginFactory3);
}

/// Answers a host's question about class `index`, of which there is one.
unsafe fn describe<T>(index: int32, answer: *mut T, description: T) -> tresult {
    if index != 0 || answer.is_null() {
        return kInvalidArgument;
    }
    // SAFETY: VST3 has the host pass room for one `T`.
    unsafe { answer.write(description) };
    kResultOk
}

impl IPluginFactoryTrait for Factory {
    unsafe fn getFactoryInfo(&self, info: *mut PFactoryInfo) -> tresult {
        unsafe { describe(0, info, self.0.create_factory_info()) }
    }

    unsafe fn countClasses(&self) -> int32 {
        1
    }

    unsafe fn getClassInfo(&self, index: int32, info: *mut PClassInfo) -> tresult {
        unsafe { describe(index, info, self.0.create_class_info()) }
    }

    unsafe fn createInstance(
        &self,
        class: FIDString,
        interface: FIDString,
        object: *mut *mut c_void,
    ) -> tresult {
        // SAFETY: both ids are sixteen bytes, and `object` has room for a pointer.
        unsafe {
            if class.cast::<[u8; 16]>().as_ref() != Some(self.0.cid) || object.is_null() {
                return kInvalidArgument;
            }
            let component = ComWrapper::new(Component::default());
            component.as_com_ref::<FUnknown>().map_or(kNoInterface, |unknown| {
                ((*(*unknown.as_ptr()).vtbl).queryInterface)(
                    unknown.as_ptr(),
                    interface.cast(),
                    object,
                )
            })
        }
    }
}

impl IPluginFactory2Trait for Factory {
    unsafe fn getClassInfo2(&self, index: int32, info: *mut PClassInfo2) -> tresult {
        unsafe { describe(index, info, self.0.create_class_info_2()) }
    }
}

impl IPluginFactory3Trait for Factory {
    unsafe fn getClassInfoUnicode(&self, index: int32, info: *mut PClassInfoW) -> tresult {
        unsafe { describe(index, info, self.0.create_class_info_unicode()) }
    }

    unsafe fn setHostContext(&self, _: *mut FUnknown) -> tresult {
        kResultOk
    }
}

#[unsafe(no_mangle)]
extern "system" fn GetPluginFactory() -> *mut IPluginFactory {
    let factory = ComWrapper::new(Factory(PluginInfo::for_plugin::<Unbraid>()));
    factory
        .to_com_ptr::<IPluginFactory>()
        .map_or(std::ptr::null_mut(), |factory| factory.into_raw())
}

/// Each system's VST3 hosts call a pair of functions of their own names on loading and unloading.
macro_rules! module_hooks {
    ($system:meta, $abi:literal, $enter:ident($($handle:ty)?), $exit:ident) => {
        #[cfg($system)]
        #[unsafe(no_mangle)]
        extern $abi fn $enter($(_: $handle)?) -> bool {
            nice_plug::wrapper::setup_logger::<Unbraid>();
            true
        }

        #[cfg($system)]
        #[unsafe(no_mangle)]
        extern $abi fn $exit() -> bool {
            true
        }
    };
}

module_hooks!(all(unix, not(target_os = "macos")), "C", ModuleEntry(*mut c_void), ModuleExit);
module_hooks!(target_os = "macos", "C", bundleEntry(*mut c_void), bundleExit);
module_hooks!(windows, "system", InitDll(), ExitDll);
