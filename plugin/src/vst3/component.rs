//! nice-plug's VST3 wrapper, with its report of offline rendering mended.

use nice_plug::wrapper::vst3::Wrapper;
use nice_plug::wrapper::vst3::vst3::{Class, Steinberg::Vst::*, Steinberg::*};

use crate::Unbraid;

#[derive(Default)]
pub struct Component(Wrapper<Unbraid>);

impl Class for Component {
    type Interfaces =
        (IComponent, IEditController, IAudioProcessor, IProcessContextRequirements, IUnitInfo);
}

/// Passes methods of `$interface` on to the stock wrapper.
macro_rules! forward {
    ($interface:ident: $($method:ident($($name:ident: $type:ty),*) -> $result:ty;)+) => {$(
        unsafe fn $method(&self, $($name: $type),*) -> $result {
            // SAFETY: the host's arguments, unchanged, under the same contract.
            unsafe { $interface::$method(&self.0, $($name),*) }
        }
    )+};
}

impl IAudioProcessorTrait for Component {
    /// The stock wrapper gives the plugin the mode of the call before. After a bounce, playback
    /// would then wait for the learner, and the next bounce would not.
    unsafe fn setupProcessing(&self, setup: *mut ProcessSetup) -> tresult {
        // SAFETY: as for the forwarded methods; the call only stores its argument.
        unsafe {
            self.0.setupProcessing(setup);
            self.0.setupProcessing(setup)
        }
    }

    forward! { IAudioProcessorTrait:
        setBusArrangements(inputs: *mut SpeakerArrangement, input_count: int32, outputs: *mut SpeakerArrangement, output_count: int32) -> tresult;
        getBusArrangement(direction: BusDirection, index: int32, speakers: *mut SpeakerArrangement) -> tresult;
        canProcessSampleSize(size: int32) -> tresult;
        getLatencySamples() -> uint32;
        setProcessing(state: TBool) -> tresult;
        process(data: *mut ProcessData) -> tresult;
        getTailSamples() -> uint32;
    }
}

impl IPluginBaseTrait for Component {
    forward! { IPluginBaseTrait:
        initialize(context: *mut FUnknown) -> tresult;
        terminate() -> tresult;
    }
}

impl IComponentTrait for Component {
    forward! { IComponentTrait:
        getControllerClassId(class: *mut TUID) -> tresult;
        setIoMode(mode: IoMode) -> tresult;
        getBusCount(media: MediaType, direction: BusDirection) -> int32;
        getBusInfo(media: MediaType, direction: BusDirection, index: int32, info: *mut BusInfo) -> tresult;
        getRoutingInfo(input: *mut RoutingInfo, output: *mut RoutingInfo) -> tresult;
        activateBus(media: MediaType, direction: BusDirection, index: int32, state: TBool) -> tresult;
        setActive(state: TBool) -> tresult;
        setState(state: *mut IBStream) -> tresult;
        getState(state: *mut IBStream) -> tresult;
    }
}

impl IEditControllerTrait for Component {
    forward! { IEditControllerTrait:
        setComponentState(state: *mut IBStream) -> tresult;
        setState(state: *mut IBStream) -> tresult;
        getState(state: *mut IBStream) -> tresult;
        getParameterCount() -> int32;
        getParameterInfo(index: int32, info: *mut ParameterInfo) -> tresult;
        getParamStringByValue(id: ParamID, value: ParamValue, text: *mut String128) -> tresult;
        getParamValueByString(id: ParamID, text: *mut TChar, value: *mut ParamValue) -> tresult;
        normalizedParamToPlain(id: ParamID, value: ParamValue) -> ParamValue;
        plainParamToNormalized(id: ParamID, value: ParamValue) -> ParamValue;
        getParamNormalized(id: ParamID) -> ParamValue;
        setParamNormalized(id: ParamID, value: ParamValue) -> tresult;
        setComponentHandler(handler: *mut IComponentHandler) -> tresult;
        createView(name: FIDString) -> *mut IPlugView;
    }
}

impl IProcessContextRequirementsTrait for Component {
    forward! { IProcessContextRequirementsTrait:
        getProcessContextRequirements() -> uint32;
    }
}

impl IUnitInfoTrait for Component {
    forward! { IUnitInfoTrait:
        getUnitCount() -> int32;
        getUnitInfo(index: int32, info: *mut UnitInfo) -> tresult;
        getProgramListCount() -> int32;
        getProgramListInfo(index: int32, info: *mut ProgramListInfo) -> tresult;
        getProgramName(list: ProgramListID, program: int32, name: *mut String128) -> tresult;
        getProgramInfo(list: ProgramListID, program: int32, attribute: Vst::CString, value: *mut String128) -> tresult;
        hasProgramPitchNames(list: ProgramListID, program: int32) -> tresult;
        getProgramPitchName(list: ProgramListID, program: int32, pitch: int16, name: *mut String128) -> tresult;
        getSelectedUnit() -> UnitID;
        selectUnit(id: UnitID) -> tresult;
        getUnitByBus(media: MediaType, direction: BusDirection, bus: int32, channel: int32, unit: *mut UnitID) -> tresult;
        setUnitProgramData(list: int32, program: int32, data: *mut IBStream) -> tresult;
    }
}
