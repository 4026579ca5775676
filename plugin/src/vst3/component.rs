//! nice-plug's VST3 wrapper, with its buses and its report of offline rendering mended.

use std::sync::atomic::{AtomicU64, Ordering};

use nice_plug::wrapper::vst3::Wrapper;
use nice_plug::wrapper::vst3::vst3::{Class, Steinberg::Vst::*, Steinberg::*};

use crate::Unbraid;
use crate::layouts::{INPUTS, OUTPUTS};
use crate::wiring::{Bus, Wiring, list};

pub struct Component {
    stock: Wrapper<Unbraid>,
    wiring: Wiring,
    /// The speakers that the host named for the track. The stock wrapper keeps only their number.
    speakers: AtomicU64,
}

impl Default for Component {
    fn default() -> Self {
        let (stock, wiring) = Wiring::of(Wrapper::default);
        Self { stock, wiring, speakers: SpeakerArr::kStereo.into() }
    }
}

impl Bus for AudioBusBuffers {
    unsafe fn channels(&self) -> &[*mut f32] {
        // SAFETY: the plugin only accepts 32-bit samples.
        unsafe { list(self.__field0.channelBuffers32, self.numChannels) }
    }

    fn new(channels: &mut [*mut f32]) -> Self {
        let __field0 = AudioBusBuffers__type0 { channelBuffers32: channels.as_mut_ptr() };
        Self { numChannels: channels.len() as int32, silenceFlags: 0, __field0 }
    }
}

impl Class for Component {
    type Interfaces =
        (IComponent, IEditController, IAudioProcessor, IProcessContextRequirements, IUnitInfo);
}

/// Passes methods of `$interface` on to the stock wrapper.
macro_rules! forward {
    ($interface:ident: $($method:ident($($name:ident: $type:ty),*) -> $result:ty;)+) => {$(
        unsafe fn $method(&self, $($name: $type),*) -> $result {
            // SAFETY: the host's arguments, unchanged, under the same contract.
            unsafe { $interface::$method(&self.stock, $($name),*) }
        }
    )+};
}

impl IAudioProcessorTrait for Component {
    /// Every bus is as wide as the track. A host that asks for something else is given that, and
    /// told so, as VST3 has it. The stock wrapper compares the wrong buses.
    unsafe fn setBusArrangements(
        &self,
        inputs: *mut SpeakerArrangement,
        input_count: int32,
        outputs: *mut SpeakerArrangement,
        output_count: int32,
    ) -> tresult {
        // SAFETY: the host's lists have the lengths that it gives, and so do these.
        unsafe {
            let asked = || list(inputs, input_count).iter().chain(list(outputs, output_count));
            let Some(&speakers) = asked().next() else { return kInvalidArgument };
            let mut all = [speakers; OUTPUTS];
            let all = all.as_mut_ptr();
            if self.stock.setBusArrangements(all, INPUTS as int32, all, OUTPUTS as int32)
                != kResultOk
            {
                return kResultFalse;
            }
            self.speakers.store(speakers, Ordering::Relaxed);
            let granted = asked().all(|&bus| bus == speakers || bus == SpeakerArr::kEmpty);
            if granted { kResultOk } else { kResultFalse }
        }
    }

    unsafe fn getBusArrangement(
        &self,
        direction: BusDirection,
        index: int32,
        speakers: *mut SpeakerArrangement,
    ) -> tresult {
        // SAFETY: the stock wrapper succeeds only if it has written there itself.
        unsafe {
            let result = self.stock.getBusArrangement(direction, index, speakers);
            if result == kResultOk {
                *speakers = self.speakers.load(Ordering::Relaxed);
            }
            result
        }
    }

    unsafe fn process(&self, data: *mut ProcessData) -> tresult {
        // SAFETY: the host's block, with buses that last until the call returns.
        unsafe {
            let Some(&(mut data)) = data.as_ref() else { return kInvalidArgument };
            // The stock wrapper gives the plugin the mode of the set-up call before the last.
            self.wiring.set_offline(data.processMode == ProcessModes_::kOffline as int32);
            let samples = usize::try_from(data.numSamples).unwrap_or(usize::MAX);
            // A host may have marked an output as silent, as its input was. The tail is not.
            (0..list(data.outputs, data.numOutputs).len())
                .for_each(|bus| (*data.outputs.add(bus)).silenceFlags = 0);
            let given = [list(data.inputs, data.numInputs), list(data.outputs, data.numOutputs)];
            let process = |inputs: &mut [_], outputs: &mut [_]| {
                (data.inputs, data.numInputs) = (inputs.as_mut_ptr(), inputs.len() as int32);
                (data.outputs, data.numOutputs) = (outputs.as_mut_ptr(), outputs.len() as int32);
                self.stock.process(&mut data)
            };
            self.wiring.complete(given, samples, process).unwrap_or(kResultFalse)
        }
    }

    forward! { IAudioProcessorTrait:
        setupProcessing(setup: *mut ProcessSetup) -> tresult;
        canProcessSampleSize(size: int32) -> tresult;
        getLatencySamples() -> uint32;
        setProcessing(state: TBool) -> tresult;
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
